#include "git/names.hpp"

#include <cstring>

#include "os/path.hpp"
#include "os/text.hpp"

namespace cordon {
namespace {

/// The part below the `.git`, with its leading slash.
std::string part_in_git(const std::string& path) {
  return is_in_git(path) ? path.substr(git_directory_of(path).size()) : "";
}

}  // namespace

std::string git_directory_of(const std::string& path) {
  const size_t at = (path + "/").find("/.git/");
  return at == std::string::npos ? "" : path.substr(0, at + std::strlen("/.git"));
}

bool is_git_index(const std::string& path) {
  return part_in_git(path).ends_with("/index") && !contains(part_in_git(path), "/refs/");
}

bool is_git_lock(const std::string& path) { return part_in_git(path).ends_with(".lock"); }

bool is_git_object(const std::string& path) { return contains(part_in_git(path), "/objects/"); }

bool is_among_git_references(const std::string& path) {
  return within(part_in_git(path), "/refs") || within(part_in_git(path), "/logs");
}

bool is_git_branch(const std::string& path) { return contains(path, "/refs/heads/"); }

bool is_git_reference_log(const std::string& path) { return contains(path, "/logs/refs/"); }

std::string git_branch_in(const std::string& path) {
  constexpr std::string_view kHeads = "/refs/heads/";
  const std::string part = part_in_git(path);
  return part.starts_with(kHeads) ? part.substr(kHeads.size()) : "";
}

bool is_git_control_name(const std::string& name) {
  return is_one_of(name, {"config", "config.worktree", "hooks", "commondir"});
}

bool is_git_note(const std::string& name) {
  return name.ends_with("_HEAD") || name.ends_with("MSG") || name == "AUTO_MERGE";
}

bool is_git_operation(const std::string& name) {
  return name.starts_with("BISECT_") || is_one_of(name, {"rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD",
                                                         "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD"});
}

bool is_git_bookkeeping(const std::string& path, GitChange change) {
  Strings names = components(part_in_git(path));
  // A linked worktree and a submodule have the same files further down.
  if (names.size() > 2 && is_one_of(names[0], {"worktrees", "modules"})) names.erase(names.begin(), names.begin() + 2);
  if (names.empty()) return false;
  if (names[0] == "objects") return change == GitChange::Added && !contains(names.back(), "alternates");
  if (is_one_of(names[0], {"refs", "logs", "packed-refs", "shallow", "description", "branches"})) return true;
  if (names == Strings{"info", "exclude"}) return true;
  return names.size() == 1 &&
         (is_git_note(names[0]) || (change != GitChange::Deleted && is_one_of(names[0], {"HEAD", "index"})));
}

bool is_git_side_effect(const std::string& path, GitChange change) {
  if (change == GitChange::Deleted || !is_in_git(path) || contains(part_in_git(path), "/refs/")) return false;
  return is_one_of(name_of(path), {"index", "FETCH_HEAD", "ORIG_HEAD"}) ||
         (change == GitChange::Added && is_git_object(path));
}

GitChange git_change(unsigned old_mode, unsigned new_mode) {
  if (old_mode == 0) return GitChange::Added;
  return new_mode == 0 ? GitChange::Deleted : GitChange::Changed;
}

bool may_move_a_ref(const std::string& directory, const std::string& name) {
  return contains(directory, "/ref") || contains(directory, "/rebase-") || name.starts_with("rebase-") ||
         is_one_of(name_of(directory), {"worktrees", "sequencer"}) ||
         is_one_of(name, {"HEAD", "MERGE_AUTOSTASH", "index", "packed-refs", "refs", "reftable", "sequencer",
                          "worktrees", ".git"});
}

}  // namespace cordon
