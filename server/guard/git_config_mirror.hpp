#pragma once

// Commands see a repository's configuration as a symlink to a copy of their own. git follows it, so `git config` and
// `git remote add` work, and only what is harmless is carried over to the real file.

#include <map>
#include <string>
#include <vector>

#include "policy/policy.hpp"

namespace cordon {

/// Whether it is a repository's configuration that nothing guards but the rule against planting programs in it.
bool takes_harmless_changes(const Policy& policy, const std::string& file);

class GitConfigMirror {
 public:
  /// `temp` is the session's temp directory, and `quarantine` its quarantine.
  GitConfigMirror(std::string temp, std::string quarantine)
      : temp_(std::move(temp)), quarantine_(std::move(quarantine)) {}

  /// Makes sure that there is a copy, and returns the symlink to mount. Empty if the file is not fit for that.
  std::string link_for(const std::string& file);

  struct Refusal {
    std::string file;
    Strings keys;
    std::string kept_at;
  };
  /// Brings each real file and its copy together.
  std::vector<Refusal> sync(const Policy& policy);

 private:
  struct Copy {
    std::string name;
    std::string agreed;  ///< The text that both had when they were last brought together.
    std::string real_stamp = {};
    std::string own_stamp = {};
  };
  std::string path_of(const Copy& copy) const;
  void sync(const Policy& policy, const std::string& file, Copy& copy, std::vector<Refusal>& refusals);

  std::string temp_;
  std::string quarantine_;
  std::map<std::string, Copy> copies_;
};

}  // namespace cordon
