#include "workspace/undo/plan.hpp"

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "git/vetting.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "policy/judge.hpp"
#include "policy/walk.hpp"
#include "workspace/undo/revert_files.hpp"
#include "workspace/undo/revert_refs.hpp"
#include "workspace/undo/stored_git.hpp"

namespace cordon {
namespace {

/// A name below `from` that would be protected below `to`, and is not where it is. Empty if there is none.
/// A directory that cannot be listed may hold one, and so counts as one.
std::string protected_after_move(const Walk& from, const Walk& to) {
  if (to.literals_below().empty() && to.remaining_patterns() == from.remaining_patterns()) return "";
  const auto is_guarded = [](const Walk& file, FileType type) {
    return file.forbids_creation() || (type == FileType::Symlink && file.leads_to_protected());
  };
  const OpenDirectory directory(from.path(), 0500);
  if (!directory) return errno == ENOTDIR ? "" : to.path();
  for (const auto& [name, type] : list_directory(directory.get())) {
    const Walk now = from.into(name, type);
    const Walk then = to.into(name, type);
    if (is_guarded(then, type) && !is_guarded(now, type)) return then.path();
    if (std::string path = type == FileType::Directory ? protected_after_move(now, then) : ""; !path.empty())
      return path;
  }
  return "";
}

/// A job can get a protected file into a checkpoint before the monitor sees it, and an undo must not bring that back.
class GuardJudge {
 public:
  GuardJudge(Store& store, const GuardRules& rules, bool all_heard)
      : store_(store), rules_(rules), all_heard_(all_heard) {}

  /// No checkpoint has what is in a directory that is moved back, so the step itself says nothing of that.
  std::string planted_by(const RestoreStep& step) const {
    if (step.source.empty() || !rules_.guards_hold) return "";
    return protected_after_move(Walk::to(rules_.policy, step.source), Walk::to(rules_.policy, step.path));
  }

  /// Takes the steps in order.
  bool allows(RestoreStep& step) {
    if (step.to.mode == 0 && (name_of(step.path) == ".git" || is_stored_git_directory(store_.trees, step.from)))
      leaving_.push_back(step.path);
    const Walk walk = Walk::to(rules_.policy, step.path, Via::Command, type_of_mode(step.to.mode));
    const bool redirects = S_ISLNK(step.to.mode) && walk.leads_to_protected();
    const bool branch = walk.mark() != nullptr && walk.mark()->vetted && is_git_reference(walk.marked_at());
    if ((walk.mark() == nullptr || branch) && !redirects) return true;
    const bool leaves =
        std::any_of(leaving_.begin(), leaving_.end(), [&](auto& git) { return within(step.path, git); });
    // A directory goes only if all in it does.
    step.guarded = leaves || step.to.mode != 0 || !step.from.is_directory();
    if (step.from.is_directory() && (step.to.mode == 0 || step.to.is_directory())) return true;
    if (step.to.mode == 0) return leaves && is_harmless(step.path, step.from);
    const bool is_original = store_.trees.at(rules_.first, step.path).is_like(step.to);
    if (step.from.mode == 0 || !rules_.guards_hold) return is_original || is_harmless(step.path, step.to);
    // The agent can only have put there what is harmless. The rest is the user's, even if a call has tried to write it.
    return all_heard_ && ((is_original && is_harmless(step.path, step.from)) || changes_harmless_settings(step));
  }

 private:
  std::optional<std::string> text_of_entry(const TreeEntry& entry) const {
    return entry.is_file() ? store_.objects.read_text(entry.id, kMaxDocument) : std::nullopt;
  }

  bool is_harmless(const std::string& path, const TreeEntry& entry) const {
    const auto text = text_of_entry(entry);
    return entry.is_directory() || (text && is_harmless_git_file(rules_.policy, path, *text));
  }

  bool changes_harmless_settings(const RestoreStep& step) const {
    if (!is_in_git(step.path) || name_of(step.path) != "config" || !is_git_directory(parent_of(step.path)))
      return false;
    const auto now = text_of_entry(step.from);
    const auto wanted = text_of_entry(step.to);
    return now && wanted && refused_git_settings(rules_.policy, *now, *wanted, step.path).empty();
  }

  Store& store_;
  const GuardRules& rules_;
  bool all_heard_;
  Strings leaving_;  ///< The repositories that did not exist yet.
};

/// What is wanted of single paths, made to fit together. A directory stays for as long as anything is in it.
std::vector<RestoreStep> steps_of(DraftPlan& draft) {
  Trees& trees = draft.store.trees;
  std::map<std::string, TreeEntry> wanted = draft.wanted;
  std::map<std::string, TreeEntry> vacated;
  for (const auto& [path, place] : draft.moves) {
    std::vector<PathChange> going;
    trees.add_changes({place, draft.now(place), {}}, going);
    for (const PathChange& each : going) vacated[each.path] = {};
  }
  // Until it is moved, such a directory is changed in its new place.
  const TreeEntry start = trees.with(draft.present, vacated);
  std::map<std::string, RestoreStep> steps;
  for (const auto& [path, place] : draft.moves) {
    steps[path] = {path, draft.now(path), draft.now(place), place};
    const auto end = wanted.lower_bound(place + "0");
    for (auto each = wanted.lower_bound(place + "/"); each != end; each = wanted.erase(each))
      steps[each->first] = {each->first, draft.now(each->first), each->second};
  }
  const TreeEntry result = trees.with(start, wanted);
  for (const auto& [path, from, to] : trees.changes(start, result)) {
    steps[path] = {path, from, to, "", draft.merged.contains(path)};
    std::vector<PathChange> hidden;
    if (from.hides_names()) trees.add_changes({path, {}, to}, hidden);
    for (const PathChange& each : hidden) steps.try_emplace(each.path, RestoreStep{each.path, {}, each.to});
  }
  for (const auto& [path, entry] : wanted) {
    if (entry.mode != 0 && !entry.is_directory() && trees.at(result, path) != entry)
      draft.left[path] = {"something else is in its place", true, entry};
  }
  std::vector<RestoreStep> ordered;
  for (auto& [path, step] : steps) ordered.push_back(std::move(step));
  return ordered;
}

}  // namespace

std::map<std::string, TreeEntry> UndoPlan::entries(Trees& trees, const TreeEntry& present) const {
  std::map<std::string, TreeEntry> all;
  for (const RestoreStep& step : steps) {
    std::vector<PathChange> moved;
    if (step.failed.empty() && !step.source.empty())
      trees.add_changes({"/", {}, trees.at(present, step.source)}, moved);
    for (const PathChange& each : moved) {
      all[normalize(step.source + each.path)] = {};
      all[normalize(step.path + each.path)] = each.to;
    }
  }
  for (const RestoreStep& step : steps) {
    if (step.failed.empty() && step.source.empty()) all[step.path] = step.to;
  }
  return all;
}

UndoPlan plan_undo(Store& store, const TreeEntry& present, std::vector<Segment> segments, const UndoScope& scope,
                   const GuardRules& guards) {
  std::reverse(segments.begin(), segments.end());
  const bool all_heard = std::all_of(segments.begin(), segments.end(),
                                     [](auto& each) { return each.certainty == Segment::Certainty::Heard; });
  DraftPlan draft{store, scope, present, std::move(segments)};
  for (const Segment& segment : draft.segments) draft.changes.push_back(store.trees.changes(segment.from, segment.to));
  revert_files(draft);
  revert_refs(draft);
  UndoPlan plan;
  GuardJudge judge(store, guards, all_heard);
  std::set<std::string> refused;
  for (RestoreStep& step : steps_of(draft)) {
    if (refused.contains(parent_of(step.path))) {
      refused.insert(step.path);
    } else if (const std::string planted = judge.planted_by(step); !planted.empty()) {
      refused.insert(step.path);
      draft.left[step.path] = {"moving it back would create the protected " + display_path(guards.policy, planted)};
    } else if (judge.allows(step)) {
      plan.steps.push_back(std::move(step));
    } else {
      refused.insert(step.path);
      draft.left[step.path] = {"it is protected or hidden", false};
    }
  }
  plan.left = std::move(draft.left);
  plan.gone = std::move(draft.gone);
  return plan;
}

}  // namespace cordon
