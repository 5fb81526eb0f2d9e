#include "workspace/undo/git_draft.hpp"

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "workspace/undo/stored_git.hpp"

namespace cordon {

GitDraft::GitDraft(DraftPlan& draft) : plan(draft) {
  Trees& trees = plan.store.trees;
  for (size_t i = 0; i < plan.segments.size(); ++i) {
    const Segment& segment = plan.segments[i];
    for (const auto& [path, from, to] : plan.changes[i]) {
      const std::string git =
          is_git_index(path) ? parent_of(path) : home_of_refs(trees, segment.from, segment.to, path);
      if (!git.empty() && plan.scope.covers(git)) add_once(changed_by[git], &segment);
    }
  }
  // A commit in a linked worktree moves a branch of the common directory, and may change nothing else.
  for (const auto& [root, entry] : trees.of(plan.present)) checkouts[own_git_directory(root)] = root;
  for (const auto& [git, segments] : changed_by) {
    find_runs(git, segments);
    if (name_of(git) == ".git") checkouts[git] = parent_of(git);
    const std::string pointer(trim(stored_text(plan.store, plan.now(git + "/gitdir"))));
    if (pointer.starts_with('/')) checkouts[git] = parent_of(pointer);
    // A submodule's work tree has the submodule's name, unless it was moved.
    if (const size_t at = git.find("/.git/modules/"); at != kNone)
      checkouts.try_emplace(git, git.substr(0, at + 1) + git.substr(at + std::strlen("/.git/modules/")));
  }
}

const GitRefs& GitDraft::refs(const TreeEntry& top, const std::string& git) {
  const auto [known, is_new] = parsed_.try_emplace({plan.store.trees.at(top, git).id, git});
  try {
    if (is_new) known->second = parse_git_refs(stored_ref_files(plan.store, top, git));
  } catch (const Error& error) {
    if (error.code == EBADMSG) throw;
    left_alone.insert(git);
  }
  return known->second;
}

GitPosition GitDraft::position(const TreeEntry& top, const std::string& git) {
  return position_of(refs(top, git), refs(top, common_git_directory(git)));
}

GitRefs& GitDraft::wanted(const std::string& git) {
  return wanted_.try_emplace(git, refs(plan.present, git)).first->second;
}

bool GitDraft::has_changed(const Segment& segment, const std::string& git) const {
  const auto found = changed_by.find(git);
  return found != changed_by.end() && std::count(found->second.begin(), found->second.end(), &segment) > 0;
}

void GitDraft::find_runs(const std::string& git, const std::vector<const Segment*>& segments) {
  std::map<std::string, std::shared_ptr<Run>> open;
  for (const Segment* segment : segments) {
    for (const auto& name : changed_refs(refs(segment->from, git), refs(segment->to, git))) {
      const Run move{ref_named(refs(segment->from, git), name).value, ref_named(refs(segment->to, git), name).value};
      // Each stash stands by itself.
      if (move.before == move.after || name == "refs/stash") continue;
      std::shared_ptr<Run>& run = open[name];
      if (!run || run->before != move.after) run = std::make_shared<Run>(move);
      run->before = move.before;
      runs_[{segment, git, name}] = run;
    }
  }
}

const GitDraft::Run* GitDraft::run_of(const Segment& segment, const std::string& git, const std::string& name) {
  const auto entry = runs_.find({&segment, git, name});
  if (entry == runs_.end()) return nullptr;
  if (!entry->second->found) entry->second->found = ref_named(wanted(git), name).value;
  return entry->second.get();
}

bool GitDraft::moves_for_good(const Segment& segment, const std::string& git, const std::string& name) {
  const Run* run = run_of(segment, git, name);
  return run != nullptr && !run->is_moot();
}

bool GitDraft::is_taken_up(const Segment& segment, const std::string& git, const std::string& branch) {
  const std::string commit = ref_named(refs(segment.to, git), branch).value;
  return branch.starts_with("refs/heads/") && !commit.empty() && moves_for_good(segment, git, branch) &&
         !is_known_commit(refs(segment.from, git), commit) && has_taken_up(branch, refs(segment.to, git), wanted(git));
}

bool GitDraft::belongs_to_another_worktree(const std::string& path) const {
  return std::count(plan.scope.shared.begin(), plan.scope.shared.end(), path) > 0;
}

void GitDraft::keep_ref(const std::string& git, const std::string& name, const LeftPath& why) {
  kept.insert({git, name});
  plan.left.try_emplace(join_path(git, name), why);
}

void GitDraft::keep_repository(const std::string& git) {
  plan.keep(git);
  left_alone.insert(git);
  if (checkouts.contains(git)) plan.keep(checkouts[git] + "/.git");
}

}  // namespace cordon
