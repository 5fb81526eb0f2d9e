#include "workspace/undo/git_objects.hpp"

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "git/packs.hpp"
#include "os/path.hpp"
#include "workspace/undo/stored_git.hpp"

namespace cordon {
namespace {

/// Others may have come to use them.
void spare_objects(DraftPlan& plan) {
  Strings leaving;
  for (const auto& [path, entry] : plan.wanted) {
    if (entry.mode == 0 && is_in_git(path) && name_of(path) == "objects") leaving.push_back(path);
  }
  std::erase_if(plan.wanted, [&](const auto& each) {
    const std::string& path = each.first;
    const auto holds_it = [&](const std::string& objects) { return within(path, objects); };
    return each.second.mode == 0 && is_git_object(path) && !contains(path, "/objects/info/") &&
           std::none_of(leaving.begin(), leaving.end(), holds_it);
  });
}

void add_staged_blobs(DraftPlan& plan, const std::string& git, std::set<std::string>& needed) {
  constexpr unsigned kSubmodule = 0160000;
  const auto wanted = plan.wanted.find(git + "/index");
  if (wanted == plan.wanted.end()) return;
  std::set<std::string> present;
  for (const IndexEntry& entry : stored_index_in(plan.store, plan.present, git)) present.insert(entry.blob);
  for (const IndexEntry& entry :
       stored_index(plan.store, plan.present, wanted->first, wanted->second).value_or(GitIndex{})) {
    if (entry.mode != kSubmodule && !present.contains(entry.blob)) needed.insert(entry.blob);
  }
}

/// The files of objects that the segments had, and that are gone.
std::map<std::string, TreeEntry> collected_objects(const DraftPlan& plan, const std::string& objects) {
  std::map<std::string, TreeEntry> found;
  for (const Segment& segment : plan.segments) {
    std::vector<PathChange> missing;
    plan.store.trees.add_changes({objects, plan.now(objects), plan.store.trees.at(segment.from, objects)}, missing);
    for (const auto& [path, now, kept] : missing) {
      const bool is_cache = within(path, objects + "/info") || name_of(path).starts_with("multi-pack-index");
      if (now.mode == 0 && !kept.is_left_out() && !is_cache && !plan.wanted.contains(path)) found[path] = kept;
    }
  }
  return found;
}

}  // namespace

void remove_whole_repositories(GitDraft& draft) {
  DraftPlan& plan = draft.plan;
  Trees& trees = plan.store.trees;
  std::optional<TreeEntry> planned;
  for (const auto& [git, segments] : draft.changed_by) {
    const auto own = plan.wanted.find(git);
    if (own == plan.wanted.end() || own->second.mode != 0) continue;
    if (!planned) planned = trees.with(plan.present, plan.wanted);
    std::vector<PathChange> rest;
    trees.add_changes({git, trees.at(*planned, git), {}}, rest);
    const auto is_trace = [](const PathChange& each) {
      return each.from.is_directory() || is_git_index(each.path) || is_git_note(name_of(each.path));
    };
    draft.left_alone.insert(git);
    if (std::all_of(rest.begin(), rest.end(), is_trace) && stored_index_in(plan.store, *planned, git).empty()) {
      for (const PathChange& each : rest) plan.wanted[each.path] = {};
    } else {
      draft.keep_repository(git);
      plan.left[git] = {"the repository has been used since"};
    }
  }
}

void keep_git_objects(GitDraft& draft) {
  DraftPlan& plan = draft.plan;
  spare_objects(plan);
  for (const auto& [git, segments] : draft.changed_by)
    add_staged_blobs(plan, git, draft.needed[common_git_directory(git)]);
  for (const auto& [git, ids] : draft.needed) {
    const std::string objects = git + "/objects";
    if (ids.empty()) continue;
    auto collected = collected_objects(plan, objects);
    const auto is_there = [&](const std::string& id) { return id.empty() || has_git_object(objects, id); };
    if (!collected.empty() && !std::all_of(ids.begin(), ids.end(), is_there)) plan.wanted.merge(collected);
  }
}

}  // namespace cordon
