#pragma once

// Where a checkout keeps what, going by the files on disk. The agent may have written any of them.

#include <string>
#include <string_view>

#include "os/text.hpp"

namespace cordon {

/// The top of the git checkout that holds `directory`, short of the home. Empty if there is none.
std::string checkout_of(const std::string& directory, const std::string& home);
/// Where the text of a `.git` file in `directory` points, not yet resolved. Empty if it is no pointer.
std::string git_pointer_target(std::string_view text, const std::string& directory);
/// The directory with a checkout's HEAD and index: its `.git`, or where that points.
std::string own_git_directory(const std::string& checkout);
/// The directory with the branches and objects of a checkout that has this one of its own.
std::string common_git_directory(const std::string& own);
/// Where each checkout's own files lie in that directory: "" for the main one, and "worktrees/NAME/" for the others.
Strings checkout_prefixes(const std::string& common_directory);
/// Whether two different checkouts are worktrees of one repository.
bool shares_repository(const std::string& checkout, const std::string& other);
/// Whether git would take it for a repository, whatever it is called.
bool is_git_directory(const std::string& path);
/// A branch may be called "config" or "hooks/x", and so may the file that stores it.
bool is_git_reference(const std::string& path);
/// The heads, indexes and branches of the repository's other checkouts.
Strings state_of_other_worktrees(const std::string& checkout);

}  // namespace cordon
