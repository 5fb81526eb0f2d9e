#pragma once

// `git init`, `clone`, `worktree add` and `submodule add` have to create files that are protected everywhere else.
// Such a file may stay, writable, for as long as its content is harmless.

#include <optional>
#include <string>

#include "policy/policy.hpp"

namespace cordon {

struct GitFinding {
  Strings harmful;  ///< The paths to quarantine. There are none if all is well.
  std::string detail = {};
  std::optional<std::string> harmless_part = {};  ///< What to put back in the place of a configuration file.
};

GitFinding vet_git_file(const Policy& policy, const std::string& path);
/// For one of git's protected files that is not in its place yet: whether it could go there with this content.
bool is_harmless_git_file(const Policy& policy, const std::string& path, const std::string& content);
/// The keys that differ between two versions of a configuration file, and are not harmless in both.
Strings refused_git_settings(const Policy& policy, const std::string& before, const std::string& after,
                             const std::string& file);

}  // namespace cordon
