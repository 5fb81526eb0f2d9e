#include "workspace/undo/git_draft.hpp"

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "workspace/undo/stored_git.hpp"

namespace cordon {

GitDraft::GitDraft(DraftPlan& draft) : plan(draft) {
  Trees& trees = plan.store.trees;
  for (const Segment& segment : plan.segments) {
    for (const auto& [path, from, to] : trees.changes(segment.from, segment.to)) {
      const std::string git =
          is_git_index(path) ? parent_of(path) : home_of_refs(trees, segment.from, segment.to, path);
      if (!git.empty() && plan.scope.covers(git)) add_once(changed_by[git], &segment);
    }
  }
  // A commit in a linked worktree moves a branch of the common directory, and may change nothing else.
  for (const auto& [root, entry] : trees.of(plan.present)) checkouts[own_git_directory(root)] = root;
  for (const auto& [git, segments] : changed_by) {
    find_round_trips(git, segments);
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

void GitDraft::find_round_trips(const std::string& git, const std::vector<const Segment*>& segments) {
  struct Move {
    const Segment* segment;
    std::string before;
    std::string after;
  };
  std::map<std::string, std::vector<Move>> runs;
  for (const Segment* segment : segments) {
    const GitRefs& before = refs(segment->from, git);
    const GitRefs& after = refs(segment->to, git);
    for (const auto& name : changed_refs(before, after)) {
      const Move move{segment, ref_named(before, name).value, ref_named(after, name).value};
      std::vector<Move>& run = runs[name];
      if (!run.empty() && run.back().before != move.after) run.clear();
      run.push_back(move);
      if (run.front().after != move.before) continue;
      for (const Move& each : run) round_trips_.emplace(each.segment, git, name);
    }
  }
}

bool GitDraft::moves_for_good(const Segment& segment, const std::string& git, const std::string& name) {
  return ref_named(refs(segment.from, git), name).value != ref_named(refs(segment.to, git), name).value &&
         !round_trips_.contains({&segment, git, name});
}

bool GitDraft::is_taken_up(const Segment& segment, const std::string& git, const std::string& branch) {
  const std::string commit = ref_named(refs(segment.to, git), branch).value;
  return branch.starts_with("refs/heads/") && !commit.empty() && moves_for_good(segment, git, branch) &&
         !is_known_commit(refs(segment.from, git), commit) && has_taken_up(branch, refs(segment.to, git), wanted(git));
}

bool GitDraft::belongs_to_another_worktree(const std::string& path) const {
  return std::count(plan.scope.shared.begin(), plan.scope.shared.end(), path) > 0;
}

void GitDraft::keep_ref(const std::string& git, const std::string& name, LeftPath why) {
  kept.insert({git, name});
  plan.left.try_emplace(join_path(git, name), std::move(why));
}

void GitDraft::keep_repository(const std::string& git) {
  plan.keep(git);
  left_alone.insert(git);
  if (checkouts.contains(git)) plan.keep(checkouts[git] + "/.git");
}

}  // namespace cordon
