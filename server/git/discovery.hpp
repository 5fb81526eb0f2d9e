#pragma once

// git's hooks and configuration are protected by name. They can point at further files, which have to be found.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/grant.hpp"

namespace cordon {

struct GitSetup {
  std::vector<BuiltinRule> rules;  ///< They protect the scripts and files that the set-up names.
  std::string outer_repository;    ///< The repository that commits go to, if it lies outside the root.
};

/// Opening the outer repository widens the sandbox, so this is for a root that the agent has not worked in yet.
GitSetup discover_git(const std::string& root, const std::string& home);

/// Keeps up with nested repositories, and with hooks that the user installs during the session. It only narrows.
class GitSetupWatch {
 public:
  GitSetupWatch(std::string project, std::string home) : project_(std::move(project)), home_(std::move(home)) {}
  /// The rules that are needed besides `known`. `guarded` are the user's guarded files that exist.
  std::vector<BuiltinRule> missing_rules(const std::vector<BuiltinRule>& known, const std::set<std::string>& guarded);

 private:
  struct Reading {
    std::map<std::string, std::string> stamps;
    std::vector<BuiltinRule> unrecorded;
  };
  std::string project_;
  std::string home_;
  std::optional<std::pair<std::string, std::string>> own_;  ///< The project's repository, and its checkout.
  std::map<std::string, Reading> read_;                     ///< The key is a repository.
};

}  // namespace cordon
