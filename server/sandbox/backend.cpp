#include "sandbox/backend.hpp"

#include "os/error.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "sandbox/landlock/plan.hpp"
#include "sandbox/namespaces/plan.hpp"
#include "sandbox/seatbelt/profile.hpp"

namespace cordon {

void Backend::open_layer(const std::string& /*root*/, const LayerPlace& /*place*/) {
  fail("this backend has no overlays");
}

std::vector<BuiltinRule> backend_rules(const std::string& backend, const std::string& temp) {
  const char* const system = "the sandbox has its own, and file tools would see the host's";
  std::vector<BuiltinRule> rules{
      {Effect::Private, "/dev", system, "", true},
      {Effect::Private, "/proc", system, "", true},
      {Effect::Protect, "/sys", "the kernel's settings", "", true},
      {Effect::Read, sibling_program("cordon-hook"), "Cordon's helper for files and signals"},
      {Effect::Read, sibling_program("cordon"), "Cordon's helper for fetching"}};
  if (backend == "linux") {
    for (const char* path : {"/tmp", "/var/tmp"}) {
      rules.push_back({Effect::Private, path, "the sandbox has its own temp directories"});
    }
    return rules;
  }
  const char* const shared = "temp directories are shared with the host; use $TMPDIR";
  rules.push_back({Effect::Hide, "/var/tmp", shared});
  if (backend == "landlock") {
    rules.push_back({Effect::Hide, "/tmp", shared});
  } else {
    rules.push_back({Effect::Hide, "/System/Volumes/Data", "a second name for files that the other rules cover"});
    // Programs on macOS use these whatever TMPDIR says, and Seatbelt cannot put another directory in their place.
    Strings directories = user_temp_directories();
    directories.emplace_back("/tmp");
    for (const auto& directory : directories) {
      rules.push_back({Effect::Write, directory, "a temp directory"});
      for (const char* pattern : {"cordon-*", "claude-*", "cc-socks", "tmux-*", "ssh-*", "com.apple.launchd.*"}) {
        rules.push_back({Effect::Hide, directory, "temp files that other programs trust", pattern});
      }
    }
  }
  rules.push_back({Effect::Write, temp + "/tmp", "the session's temp directory"});
  rules.push_back({Effect::Read, temp + "/bin", "the session's kill command and copies of configuration"});

  return rules;
}

std::string describe_plan(const std::string& backend, const Policy& policy, const Survey& survey,
                          const std::string& temp) {
  if (backend == "seatbelt") return seatbelt_profile(policy, survey, {temp, "example", 1}).standalone_text();
  std::string text;
  if (backend == "landlock") {
    for (const auto& rule : plan_landlock(policy, survey, list_entries)) text += describe(rule) + "\n";
  } else {
    Layout layout{temp};
    for (const auto& root : policy.layers) layout.layers[root] = "layer:" + root;
    for (const auto& step : plan_mounts(policy, survey, layout)) text += describe(step) + "\n";
  }
  return text;
}

}  // namespace cordon
