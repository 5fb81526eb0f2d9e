#include "sandbox/describe.hpp"
#include "sandbox/namespaces/plan.hpp"
#include "unit/example.hpp"

namespace cordon::test {
namespace {

Strings plan_for(Example example, const Survey& survey) {
  Strings lines;
  const Layout layout{"/tmp/cordon-x", 0, true, {{"/r/home", "/home-layer"}, {"/r/home/project", "/project-layer"}}};
  for (const auto& step : plan_namespaces(example.policy(), survey, layout).mounts)
    lines.push_back(join(split(describe(step), ' '), " "));
  return lines;
}

}  // namespace

TEST_CASE("a plan mounts only where the view changes, and pins what could be renamed") {
  Survey survey;
  for (const char* path : {"/r/home", "/r/home/.ssh", "/r/home/project", "/r/home/project/lib/.git/hooks", "/tmp"})
    survey.files[path] = FileType::Directory;
  survey.files["/r/home/.bashrc"] = FileType::File;
  survey.host_sockets = {"/run/docker.sock", "/srv/db.sock", "/tmp/x.sock"};
  survey.files["/run"] = FileType::Directory;
  CHECK(join(plan_for(Example().with(R"({"files":{"home":"read"}})"), survey), "\n") ==
        "pin /r/home/project/lib/.git\npin /r/home/project/lib\noverlay /r/home\nhide /r/home/.ssh\nwritable "
        "/r/home/project\n"
        "read-only /r/home/project/lib/.git/hooks\nhide /run\nwritable /tmp <- /tmp/cordon-x/tmp\nhide /srv/db.sock");
}

TEST_CASE("a plan takes layers and what is read-only in them from the session's mounts, and still hides secrets") {
  Survey survey;
  for (const char* path : {"/r/home", "/r/home/.ssh", "/r/home/docs", "/r/home/project", "/r/home/project/.vscode"})
    survey.files[path] = FileType::Directory;
  Example example;
  example.inputs.documents = {"docs", "project"};
  CHECK(join(plan_for(example, survey), "\n") ==
        "writable /r/home <- /home-layer\nhide /r/home/.ssh\nread-only /r/home/docs <- /home-layer/docs\n"
        "writable /r/home/project\nread-only /r/home/project/.vscode");
  example.names = {"review"};
  CHECK(join(plan_for(example, survey), "\n") ==
        "writable /r/home <- /home-layer\nhide /r/home/.ssh\nwritable /r/home/project <- /project-layer");
}

TEST_CASE("only a writable disk besides the system's and the home's is one that the human may unmount") {
  const auto with = [](const Mount& further) {
    return has_disk_to_unmount({{"1", "/", "/"}, {"2", "/", "/home"}, {"3", "/", "/dev/shm"}, further}, "/home/u");
  };
  CHECK_FALSE(with({"1", "/data", "/mnt/bound"}));
  CHECK_FALSE(with({"4", "/", "/snap/a", true}));
  CHECK(with({"4", "/", "/mnt/disk"}));
  CHECK(with({"4", "/", "/run/media/u/stick"}));
}

TEST_CASE("too many matches are refused with advice") {
  Survey survey;
  survey.files["/r/home/project"] = FileType::Directory;
  for (int i = 0; i < 20'000; ++i) survey.files[fmt::format("/r/home/project/certs/{}.pem", i)] = FileType::File;
  const std::string message =
      complaint([&] { plan_for(Example().with(R"({"files":{"hide":["**/*.pem"]}})"), survey); });
  CHECK_MESSAGE(contains(message, "Most are under ~/project/certs: hide or protect their directory"), message);
}

}  // namespace cordon::test
