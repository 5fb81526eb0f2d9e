#pragma once

#include <functional>
#include <vector>

#include "policy/policy.hpp"
#include "policy/profile.hpp"

namespace cordon {

/// Everything that a policy depends on besides profiles and grants. Paths are resolved.
struct CompileInputs {
  std::string project;
  std::string home;
  Strings other_roots = {};      ///< Added directories and the agent's worktrees count as project too.
  Strings git_directories = {};  ///< The repositories outside the project that its commits go to.
  std::vector<BuiltinRule> rules = {};
  bool fold_case = false;
  std::function<Resolved(const std::string&)> resolve = {};
  Strings repositories = {};  ///< The git directories in the project that are not called ".git".
  Strings registries = {};    ///< The package registries that the user's tools are set up with.
  Strings documents = {};     ///< The directories at the top of the home whose names start with no dot.
  /// Why a directory cannot have a layer. Empty if it can.
  std::function<std::string(const std::string&)> layer_obstacle = [](const std::string&) { return ""; };
  std::string caches = {};  ///< Where tools keep their caches if the home cannot have a layer.
  std::function<bool(const std::string&)> holds_credentials = [](const std::string&) { return false; };
  int64_t tainted_since = 0;
  std::string taint_cause = {};
};

Policy compile(const std::vector<Profile>& profiles, const std::vector<Grant>& grants, const CompileInputs& inputs);

}  // namespace cordon
