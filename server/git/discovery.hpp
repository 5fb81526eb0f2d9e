#pragma once

// git's hooks and configuration are protected by name. They can point at further files, which have to be found.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/lookout.hpp"
#include "policy/aliases.hpp"
#include "policy/grant.hpp"

namespace cordon {

struct GitSetup {
  std::vector<BuiltinRule> rules;  ///< They protect the scripts and files that the set-up names.
  std::string outer_repository;    ///< The repository that commits go to, if it lies outside the root.
};

/// The user's and the system's, whether or not they exist.
Strings global_git_configs(const std::string& home, const std::vector<Alias>& moves);

/// Opening the outer repository widens the sandbox, so this is for a root that the agent has not worked in yet.
GitSetup discover_git(const std::string& root, const std::string& home, const Strings& global_configs);

/// Keeps up with every checkout, and with hooks and settings that the user adds during the session. It only narrows.
class GitSetupWatch {
 public:
  GitSetupWatch(std::string project, std::string home, Strings global_configs)
      : project_(std::move(project)), home_(std::move(home)), global_configs_(std::move(global_configs)) {}
  /// The rules that are needed besides `known`. `guarded` are the user's guarded files that exist. Throws for a
  /// configuration that cannot be parsed.
  std::vector<BuiltinRule> missing_rules(const std::vector<BuiltinRule>& known, const std::set<std::string>& guarded,
                                         const std::set<std::string>& checkouts);

 private:
  using Pair = std::pair<std::string, std::string>;  ///< A repository, and one of its checkouts.
  struct Reading {
    Variables stamps;
    std::vector<BuiltinRule> unrecorded;
  };
  std::set<Pair> wanted(const std::set<std::string>& guarded, const std::set<std::string>& checkouts);

  std::string project_;
  std::string home_;
  Strings global_configs_;
  std::optional<Pair> own_;
  std::set<std::string> repositories_;
  std::set<std::string> checkouts_;
  std::set<Pair> wanted_;  ///< It follows from those two.
  std::map<Pair, Reading> read_;
  std::set<std::string> guarded_;
  Lookout lookout_{Lookout::Aspect::Contents};
};

}  // namespace cordon
