#pragma once

// What a path in a `.git` is to git, going by its name alone.

#include <string>

namespace cordon {

/// The `.git` that a path is or lies in. Empty if there is none.
std::string git_directory_of(const std::string& path);
inline bool is_in_git(const std::string& path) { return !git_directory_of(path).empty(); }

bool is_git_index(const std::string& path);
bool is_git_lock(const std::string& path);
/// Whether it lies below a directory of objects.
bool is_git_object(const std::string& path);
/// Whether it lies among the references of its `.git`, or among their logs.
bool is_among_git_references(const std::string& path);
/// Whether it is the file that stores a branch, or that branch's log.
bool is_git_branch(const std::string& path);
bool is_git_reference_log(const std::string& path);
/// The branch that the file stores. Empty for any other file.
std::string git_branch_in(const std::string& path);
/// Whether a file of this name in a git directory decides what git runs.
bool is_git_control_name(const std::string& name);
/// Whether it is what one command leaves there for the next, such as ORIG_HEAD or a commit message.
bool is_git_note(const std::string& name);
/// Whether it is there only while a rebase, a merge or the like is under way.
bool is_git_operation(const std::string& name);
/// Whether a change to this entry may move a reference. The directory need not lie in a `.git`.
bool may_move_a_ref(const std::string& directory, const std::string& name);

enum class GitChange { Added, Changed, Deleted };
/// Whether committing, branching and stashing make such a change. Objects are only ever added.
bool is_git_bookkeeping(const std::string& path, GitChange change);
/// Whether git makes such a change in commands that nobody would want to undo, such as `status` and `fetch`.
bool is_git_side_effect(const std::string& path, GitChange change);
/// From a file's modes, where 0 stands for no file.
GitChange git_change(unsigned old_mode, unsigned new_mode);

}  // namespace cordon
