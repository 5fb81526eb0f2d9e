#include "unit/example.hpp"

namespace cordon::test {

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
