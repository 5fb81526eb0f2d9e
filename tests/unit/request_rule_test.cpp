#include "unit/example.hpp"

namespace cordon::test {
namespace {

/// Where a server ends up that decodes some characters, and keeps or drops empty names, before it takes the dots away.
std::string as_a_server_reads(std::string path, bool decodes_dots, bool decodes_slashes, bool keeps_empty_names) {
  if (decodes_dots) replace_all(path, "%2e", ".");
  if (decodes_slashes) replace_all(path, "%2f", "/");
  if (keeps_empty_names) replace_all(path, "//", "/empty/");
  return percent_decoded(normalize(path));
}

}  // namespace

TEST_CASE("+no-push lets git and Git LFS ask a code host, and nothing else write to it") {
  Example example;
  example.names = {"default", "no-push"};
  const Policy policy = example.policy();
  const auto sends = [&](const char* host, const WebRequest& request) {
    return judge_host(policy, {host, 443}).allowed() && judge_request(policy, {host, 443}, request).allowed();
  };
  const std::string fetch = "application/x-git-upload-pack-request";
  for (const char* host : {"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}) {
    INFO(host);
    CHECK(sends(host, {"GET", "/o/r.git/info/refs?service=git-upload-pack"}));
    CHECK(sends(host, {"POST", "/group/sub/r.git/git-upload-pack", fetch}));
    CHECK(sends(host, {"POST", "/o/r.git/info/lfs/objects/batch", "application/vnd.git-lfs+json; charset=utf-8"}));
    for (const WebRequest& request : std::vector<WebRequest>{
             {"POST", "/o/r.git/git-receive-pack", "application/x-git-receive-pack-request"},
             {"POST", "/o/r.git/git-receive-pack", fetch},
             {"POST", "/o/r.git/git-receive-pack?/git-upload-pack", fetch},
             {"POST", "/o/r.git/git-receive-pack;/git-upload-pack", fetch},
             {"POST", "/o/r.git/git-receive-pack%23/git-upload-pack", fetch},
             {"POST", "/o/git-upload-pack/../r.git/git-receive-pack", fetch},
             {"POST", "/api/v4/projects/1/repository/files/a%2Fgit-upload-pack", fetch},
             {"POST", "/api/v4/projects/1/repository/files/git-upload-pack", "application/json"},
             {"POST", "/api/v4/projects/1/repository/files/git-upload-pack?content=x", fetch},
             {"POST", "/api/v1/repos/o/r/contents/a.git/info/lfs/objects/batch", "application/vnd.git-lfs+json"},
             {"POST", "/o/r%2F_new%2Fmain/info/lfs/objects/batch", "application/vnd.git-lfs+json"},
             {"POST", "/api/v1/repos/o/r/contents/git-upload-pack", fetch + "; json"},
             {"PUT", "/o/r.git/gitlab-lfs/objects/1"}})
      CHECK_MESSAGE(!sends(host, request), request.target);
    CHECK_FALSE(judge_host(policy, {host, 22}).allowed());
    CHECK_FALSE(judge_request(policy, {host, 22}, std::nullopt).allowed());
  }
  CHECK(sends("api.github.com", {"GET", "/repos/o/r"}));
  CHECK_FALSE(sends("api.github.com", {"POST", "/gists"}));
  CHECK_FALSE(has_request_rules(policy, {"crates.io", 443}));
  CHECK(hosts_with_request_rules(Example().policy()).empty());
}

TEST_CASE("rules for requests allow no host, and those of several profiles intersect") {
  Example example;
  example.with(R"({"network":{"requests":[{"hosts":["a.test"],"paths":["/v1"]}]}})");
  CHECK_FALSE(judge_host(example.policy(), {"a.test", 443}).allowed());
  example.with(R"({"network":{"requests":[{"hosts":["*.test"],"methods":["get"]}]}})").allow(Connect{"a.test"});
  const auto sends = [&](const WebRequest& request) {
    return judge_request(example.policy(), {"a.test", 443}, request).allowed();
  };
  CHECK(sends({"GET", "/v1/x"}));
  CHECK_FALSE(sends({"POST", "/v1/x"}));
  CHECK_FALSE(sends({"GET", "/v10"}));
}

TEST_CASE("no server finds its way out of an allowed path") {
  const RequestRule rule{{}, {}, {"/a/b"}, {}, true};
  Strings paths{"/a/b"};
  for (size_t i = 0; split(paths[i], '/').size() < 6; ++i) {
    for (const char* name : {"/b", "/c", "//c", "//..", "/c%2fc", "/..", "/%2e%2e"}) paths.push_back(paths[i] + name);
  }
  Strings allowed;
  Strings leading_out;
  for (const std::string& path : paths) {
    if (!rule.admits({"GET", path}) && !is_allowed_path(rule.paths, path)) continue;
    allowed.push_back(path);
    for (unsigned kind = 0; kind < 8; ++kind) {
      if (!within(as_a_server_reads(path, (kind & 1U) != 0, (kind & 2U) != 0, (kind & 4U) != 0), "/a/b"))
        leading_out.push_back(path);
    }
  }
  CHECK(join(leading_out, " ") == "");
  for (const char* path : {"/a/b/c/../b", "/a/b//c", "/a/b/c%2fc"})
    CHECK_MESSAGE(std::count(allowed.begin(), allowed.end(), path) == 1, path);
}

TEST_CASE("a rule for requests with a mistake is refused") {
  const auto says = [](const std::string& rule) {
    return complaint([&] { parse_profile(R"({"network":{"requests":[)" + rule + "]}}", "p", "p.json"); });
  };
  CHECK(contains(says(R"({"methods":["GET"]})"), "network.requests[0].hosts: must name"));
  CHECK(contains(says(R"({"hosts":["a.test"],"methods":[]})"), "leave it out to allow any"));
  CHECK(contains(says(R"({"hosts":["a.test"],"methods":["GET, HEAD"]})"), "is not a method"));
  CHECK(contains(says(R"({"hosts":["a.test"],"paths":["v1"]})"), "must start with /"));
  CHECK(contains(says(R"({"hosts":["a.test"],"method":["GET"]})"), "did you mean"));
}

}  // namespace cordon::test
