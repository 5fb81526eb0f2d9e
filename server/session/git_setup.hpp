#pragma once

// git's hooks and configuration are protected by name. They can point at further files, which have to be found.

#include <map>
#include <optional>
#include <set>

#include "session/record.hpp"

namespace cordon {

/// The top of the git checkout that holds `directory`, short of the home. Empty if there is none.
std::string checkout_of(const std::string& directory, const std::string& home);

/// Protects the scripts and files that the git set-up of `root` names, and opens the repository that it commits to.
/// Because it widens, it is for a root that the agent has not worked in yet.
void discover_git(Record& record, const std::string& root);

/// Keeps up with nested repositories, and with hooks that the user installs during the session. It only narrows.
class GitSetupWatch {
 public:
  /// `guarded` are the user's guarded files that exist.
  std::vector<BuiltinRule> missing_rules(const Record& record, const std::set<std::string>& guarded);

 private:
  struct Reading {
    std::map<std::string, std::string> stamps;
    std::vector<BuiltinRule> unrecorded;
  };
  std::optional<std::pair<std::string, std::string>> own_;  ///< the project's repository, and its checkout
  std::map<std::string, Reading> read_;                     ///< by repository
};

}  // namespace cordon
