#pragma once

#include <functional>
#include <vector>

#include "policy/aliases.hpp"
#include "policy/policy.hpp"
#include "policy/profile.hpp"

namespace cordon {

/// What a file that a profile redacts has in it.
struct Inspection {
  std::string path;              ///< It is resolved.
  bool has_credentials = false;  ///< It is also true for a file that cannot be parsed.
  std::string problem = {};
  Strings includes = {};
  Strings named_files = {};  ///< Its tool needs these, as git needs its list of ignored files.
  Strings authority_files = {};
  bool needs_its_includes = false;  ///< Its tool gives up on one that it cannot read.
  std::string named = {};           ///< The path before it was resolved. The compiler fills it in.
};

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
  std::string caches = {};      ///< Where tools keep their caches if the home cannot have a layer.
  bool clones_project = false;  ///< A layer over the project needs a clone of it.
  std::string clone = {};
  /// It is given a file, and the path at which the file's tool usually finds it.
  std::function<Inspection(const std::string&, const std::string&)> inspect = [](const auto& path, const auto&) {
    return Inspection{path};
  };
  std::function<bool(const std::string&)> is_directory = [](const std::string&) { return true; };
  Strings checkouts = {};  ///< The tops of the checkouts that have been found in writable places.
  Strings search_path = {};
  Strings listed = {};
  Strings authority_files = {};  ///< Those that variables name.
  std::vector<Login> logins = {};
  std::vector<Alias> moves = {};
  std::vector<MountTable> mounts = {};
  int64_t tainted_since = 0;
  std::string taint_cause = {};
  bool headless = false;
  bool shares_loopback = false;
  bool guards_new_names = false;  ///< The backend applies a pattern also to files that it has not been told of.
};

Policy compile(const std::vector<Profile>& profiles, const std::vector<Grant>& grants, const CompileInputs& inputs);

}  // namespace cordon
