#pragma once

// `git init`, `clone`, `worktree add` and `submodule add` have to create files that are protected everywhere else.
// Such a file may stay, writable, for as long as its content is harmless.

#include <optional>
#include <string>

#include "policy/policy.hpp"

namespace cordon {

struct GitFinding {
  Strings harmful;  ///< the paths to hold; empty if all is well
  std::string detail = {};
  std::optional<std::string> harmless_part = {};  ///< of a configuration file, to put back in its place
};

GitFinding vet_git_file(const Policy& policy, const std::string& path);
/// Whether git would take it for a repository, whatever it is called.
bool is_git_directory(const std::string& path);
/// A branch may be called "config" or "hooks/x", and so may the file that stores it.
bool is_git_reference(const std::string& path);

}  // namespace cordon
