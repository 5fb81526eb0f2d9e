#include "support/random_policy.hpp"

#include <rapidcheck.h>

namespace cordon::test {
namespace {

std::string one_of(const Strings& choices) { return *rc::gen::elementOf(choices); }

int up_to(int most) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, most + 1)); }

}  // namespace

const Strings& tree_directories() {
  static const Strings kDirectories = [] {
    Strings all;
    for (const std::string top : {"home", "home/project", "outside"}) {
      for (const char* below : {"", "/a", "/a/b", "/a/b/[x] 'é\"", "/a-b", "/.ssh", "/a/x.pem"})
        all.push_back(top + below);
    }
    return all;
  }();
  return kDirectories;
}

const Strings& tree_files() {
  static const Strings kFiles = [] {
    Strings all;
    for (const auto& directory : tree_directories()) {
      for (const char* name : {"/f", "/k.pem", "/.envrc"}) all.push_back(directory + name);
    }
    return all;
  }();
  return kFiles;
}

std::string RandomPolicy::text() const { return to_text(profile, 1) + "\n" + to_text(grants); }

RandomPolicy random_policy(const std::string& root) {
  const auto path = [&] { return root + "/" + one_of(up_to(2) == 0 ? tree_files() : tree_directories()); };
  const auto pattern = [&] {
    return one_of({"", "~/", root + "/outside/"}) + one_of({"**/*.pem", "a/*", "**/b/**/f", "*/f", "a?b", "**/b"});
  };
  RandomPolicy policy;
  Json& files = policy.profile["files"];
  files["project"] = one_of({"write", "write", "read", "layer"});
  files["home"] = one_of({"read", "layer", "empty"});
  for (int rules = up_to(7); rules > 0; --rules) {
    const std::string key = one_of({"read", "write", "layer", "protect", "hide"});
    files[key].push_back(is_one_of(key, {"protect", "hide"}) && up_to(2) == 0 ? pattern() : path());
  }
  for (int grants = up_to(3); grants > 0; --grants) {
    policy.grants.push_back({one_of({"allow", "allow", "deny"}), one_of({"read", "write"}), path()});
  }
  return policy;
}

const std::vector<Access>& named_accesses() {
  static const std::vector<Access> kAll{
      Connect{"a.test"},       Connect{"a.test:22"},    Connect{"x.a.test"},
      Connect{"b.test:80"},    Connect{"github.com"},   Connect{"localhost:5432"},
      Connect{"10.0.0.1:80"},  UseSocket{"/s/a"},       UseSocket{"/var/run/docker.sock"},
      PassVariable{"A_TOKEN"}, PassVariable{"A_PLAIN"}, PassVariable{"B_TOKEN"},
      UseTool{"mcp__a"},       UseTool{"mcp__b"},       UseTool{"WebSearch"},
      UseSecret{"KEY"},        UseSecret{"GH_TOKEN"}};
  return kAll;
}

Json random_profile(const std::string& root) {
  Json profile = random_policy(root).profile;
  const auto add = [&](const char* place, const Strings& choices) {
    for (int count = up_to(2); count > 0; --count) profile[Json::json_pointer(place)].push_back(one_of(choices));
  };
  for (const char* place : {"/network/allow", "/network/deny"})
    add(place,
        {"a.test", "a.test:*", "*.a.test", "*.test", "b.test:80", "*", "github.com", "localhost:5432", "10.0.0.1"});
  add("/sockets", {"/s/a", "/var/run/docker.sock"});
  for (const char* place : {"/env/pass", "/env/drop"}) add(place, {"A_TOKEN", "A_*", "*_TOKEN", "B_TOKEN"});
  for (const char* place : {"/tools/allow", "/tools/ask", "/tools/deny"})
    add(place, {"mcp__a", "mcp__*", "WebSearch", "*"});
  add("/system/mach_services", {"com.example.a", "com.example.b"});
  add("/taint/by", {"web", "mcp"});
  for (const char* place : {"/network/publish", "/network/unlisted_fetch", "/network/registries", "/tools/auto_approve",
                            "/tools/confined_files", "/system/gpu", "/system/containers", "/system/ssh_agent"}) {
    if (up_to(1) == 0) profile[Json::json_pointer(place)] = up_to(1) == 0;
  }
  if (up_to(1) == 0) profile["limits"]["memory_mb"] = 1 + up_to(3);
  if (up_to(2) == 0)
    profile["network"]["requests"][0] = {
        {"hosts", {"a.test"}}, {"methods", {one_of({"GET", "POST"})}}, {"paths", {"/a"}}};
  if (up_to(1) == 0)
    profile["secrets"]["KEY"] = {
        {"from", {{"env", "KEY"}}}, {"hosts", {one_of({"a.test", "x.a.test"})}}, {"enabled", true}};
  return profile;
}

std::vector<Grant> random_grants(const std::string& root) {
  std::vector<Grant> grants;
  for (const auto& words : random_policy(root).grants)
    grants.push_back({"id", parse_word<Decision>(words[0]).value(),
                      make_access(parse_word<AccessKind>(words[1]).value(), words[2])});
  for (int count = up_to(6); count > 0; --count)
    grants.push_back({"id", up_to(4) == 0 ? Decision::Deny : Decision::Allow, *rc::gen::elementOf(named_accesses())});
  return grants;
}

Json random_ceiling(const std::string& root) {
  Json ceiling = random_profile(root);
  for (const char* key : {"project", "home", "read", "write", "layer"}) {
    if (up_to(1) == 0) ceiling["files"].erase(key);
  }
  return ceiling;
}

}  // namespace cordon::test
