#pragma once

// A repository's local branches, going by the files on disk. The agent may have written any of them.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cordon {

/// The key is a name without "refs/heads/", and the value a commit id.
using Branches = std::map<std::string, std::string>;

constexpr size_t kMaxBranches = 2000;

/// Whether it is 40 hexadecimal digits in lower case.
bool is_git_id(std::string_view text);

/// Nothing unless all of it is understood, because git might see a branch in the rest. A branch that only names another
/// reference is left out. `before_reading` is called with each path on which the result depends.
std::optional<Branches> read_branches(const std::string& common_directory,
                                      const std::function<void(const std::string&)>& before_reading);
/// The branch that HEAD is on. Empty if there is none.
std::string current_branch(const std::string& own_directory);

}  // namespace cordon
