#pragma once

#include <functional>
#include <vector>

#include "policy/policy.hpp"
#include "policy/profile.hpp"

namespace cordon {

/// Everything that a policy depends on besides profiles and grants. Paths are resolved.
struct Surroundings {
  std::string project;
  std::string home;
  Strings other_roots;      ///< directories that count as project: added ones, and the host's worktrees
  Strings git_directories;  ///< repositories outside the project that its commits go to
  std::vector<BuiltinRule> rules;
  bool fold_case = false;
  std::function<Resolved(const std::string&)> resolve;
  Strings repositories = {};  ///< git directories in the project that are not called ".git"
  Strings registries = {};    ///< the package registries that the user's tools are set up with
};

Policy compile(const std::vector<Profile>& profiles, const std::vector<Grant>& grants, const Surroundings& around);

}  // namespace cordon
