#include "workspace/undo/revert_refs.hpp"

#include "git/checkout.hpp"
#include "git/digest.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "workspace/undo/built_on.hpp"
#include "workspace/undo/git_objects.hpp"
#include "workspace/undo/stored_git.hpp"

namespace cordon {
namespace {

bool is_checked_out_elsewhere(GitDraft& draft, const std::string& branch) {
  const Strings& shared = draft.plan.scope.shared;
  return std::any_of(shared.begin(), shared.end(), [&](const std::string& path) {
    return name_of(path) == "HEAD" && ref_named(draft.wanted(parent_of(path)), "HEAD").value == "ref: " + branch;
  });
}

void take_back_ref(GitDraft& draft, const Segment& segment, const std::string& git, const std::string& name) {
  const GitRef before = ref_named(draft.refs(segment.from, git), name);
  const GitRef after = ref_named(draft.refs(segment.to, git), name);
  GitRef& ref = draft.wanted(git)[name];
  const bool moved = before.value != after.value;
  const bool unsure = segment.certainty != Segment::Certainty::Heard;
  if (draft.kept.contains({git, name}) ||
      (unsure && name == "HEAD" && draft.belongs_to_another_worktree(git + "/HEAD")))
    return;
  if (!ref.value.empty() && (unsure || before.value.empty()) && is_checked_out_elsewhere(draft, name)) {
    if (moved) draft.keep_ref(git, name, {"another worktree is on this branch", !unsure});
    return;
  }
  const bool shared = std::count(segment.shared.begin(), segment.shared.end(), join_path(git, name)) > 0;
  if (const GitDraft::Run* run = draft.run_of(segment, git, name); run != nullptr && (shared || !run->is_intact())) {
    if (!run->is_moot()) draft.keep_ref(git, name, {"it has been moved since"});
    return;
  }
  ref = revert_ref(name, before, after, ref);
  if (moved) draft.needed[common_git_directory(git)].insert(git_raw_id(ref.value));
}

void take_back_refs(GitDraft& draft, const Segment& segment, const std::string& git) {
  const Strings names = changed_refs(draft.refs(segment.from, git), draft.refs(segment.to, git));
  for (const auto& name : names) {
    if (draft.is_taken_up(segment, git, name)) draft.keep_ref(git, name, {"it has been built on since"});
  }
  for (const auto& name : names) take_back_ref(draft, segment, git, name);
}

GitRefs final_refs(GitDraft& draft, const std::string& git) {
  const GitRefs& present = draft.refs(draft.plan.present, git);
  GitRefs wanted = draft.wanted(git);
  for (const auto& [home, name] : draft.kept) {
    if (home == git) wanted[name] = ref_named(present, name);
  }
  std::erase_if(wanted, [](const auto& each) { return each.second.value.empty() && each.second.log.empty(); });
  for (const auto& name : changed_refs(present, wanted)) {
    if (present.contains(name) || !clashes_with_another_ref(wanted, name)) continue;
    draft.plan.left[join_path(git, name)] = {"a later reference has a name that excludes this one"};
    wanted.erase(name);
  }
  return wanted;
}

/// Starts from the files as revert_files() wants them, so that it changes nothing where that is right.
void store_refs(GitDraft& draft, const std::string& git) {
  DraftPlan& plan = draft.plan;
  Store& store = plan.store;
  // A git that is running may still list a table that is no longer needed.
  std::erase_if(plan.wanted, [tables = git + "/reftable"](const auto& each) {
    return each.second.mode == 0 && within(each.first, tables);
  });
  const GitRefs wanted = final_refs(draft, git);
  const TreeEntry planned =
      store.trees.with(plan.present, {plan.wanted.lower_bound(git), plan.wanted.lower_bound(git + "0")});
  const GitFiles files = stored_ref_files(store, planned, git);
  if (changed_refs(parse_git_refs(files), wanted).empty()) return;
  const GitFiles corrected = store_git_refs(wanted, files);
  for (const auto& [name, content] : files) {
    if (!corrected.contains(name)) plan.wanted[join_path(git, name)] = {};
  }
  const TreeEntry head = store.trees.at(planned, git + "/HEAD");
  for (const auto& [name, content] : corrected) {
    if (files.contains(name) && files.at(name) == content) continue;
    const TreeEntry now = plan.now(join_path(git, name));
    const unsigned mode = now.is_file() ? now.mode : (head.is_file() ? head.mode : S_IFREG | 0644);
    plan.wanted[join_path(git, name)] = {mode, store.objects.write_blob(content)};
  }
}

}  // namespace

void revert_refs(DraftPlan& plan) {
  GitDraft draft(plan);
  BuiltOn built_on(draft);
  for (const Segment& segment : plan.segments) {
    built_on.consider(segment);
    for (const auto& [git, segments] : draft.changed_by) {
      if (draft.has_changed(segment, git)) take_back_refs(draft, segment, git);
    }
  }
  remove_whole_repositories(draft);
  for (const auto& [git, segments] : draft.changed_by) {
    try {
      if (!draft.left_alone.contains(git)) store_refs(draft, git);
    } catch (const Error& error) {
      if (error.code == EBADMSG) throw;
      plan.left[git] = {fmt::format("its references cannot be put back: {}", error.what())};
    }
  }
  keep_git_objects(draft);
}

}  // namespace cordon
