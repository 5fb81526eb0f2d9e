#include "sandbox/linux/mount_plan.hpp"

#include "unit/example.hpp"

namespace cordon::test {
namespace {

Strings plan_for(Example example, const Survey& survey) {
  Strings lines;
  for (const auto& step : plan_mounts(example.policy(), survey, {"/tmp/cordon-x", true}))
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
  CHECK(join(plan_for({}, survey), "\n") ==
        "pin /r/home/project/lib/.git\npin /r/home/project/lib\noverlay /r/home\nhide /r/home/.ssh\nwritable "
        "/r/home/project\n"
        "read-only /r/home/project/lib/.git/hooks\nhide /run\nwritable /tmp <- /tmp/cordon-x/tmp\nhide /srv/db.sock");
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
