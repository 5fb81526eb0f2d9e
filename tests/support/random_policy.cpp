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

}  // namespace cordon::test
