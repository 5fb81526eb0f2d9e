#include "workspace/undo/restore.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "git/vetting.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

bool is_kept(const TreeEntry& entry) { return entry.mode != TreeEntry::kNotKept; }

class RestorePlanner {
 public:
  RestorePlanner(const ObjectStore& objects, const RestoreScope& scope) : objects_(objects), scope_(scope) {}

  std::vector<RestoreStep> plan(const TreeEntry& from, const TreeEntry& to) {
    const Tree roots = objects_.read_tree(to);
    objects_.compare("", from, to, [&](const std::string& path, const TreeEntry& old, const TreeEntry& wanted) {
      const auto holds_it = [&](const auto& root) { return within(path, root.first); };
      // A directory that was added to the session later has no earlier state.
      return std::any_of(roots.begin(), roots.end(), holds_it) && consider({path, old, wanted});
    });
    return std::move(steps_);
  }

 private:
  /// Returns whether to go on below.
  bool consider(RestoreStep step) {
    if (step.from.is_directory() && step.from.mode == step.to.mode) return true;
    const std::string& path = step.path;
    if (step.to.mode == 0 && name_of(path) == ".git") leaving_.push_back(path);
    const auto holds_it = [&](const std::string& directory) { return within(path, directory); };
    const bool leaves = std::any_of(leaving_.begin(), leaving_.end(), holds_it);
    // Later commits stay in the repository, where git's own reflog and gc deal with them.
    if (step.to.mode == 0 && !leaves && is_git_object(path)) return false;
    const auto is_shared = [&](const std::string& other) {
      return is_git_branch(other) ? other == path : holds_it(other);
    };
    const bool shared = step.from.mode != 0 && std::any_of(scope_.shared.begin(), scope_.shared.end(), is_shared);
    if (shared && (!is_git_branch(path) || is_git_reference_log(path))) return false;

    if (shared) {
      step.left = "another worktree is on this branch";
    } else if (!is_kept(step.to) || (!is_kept(step.from) && step.to.mode == 0)) {
      step.left = "it was too large to keep, or unreadable";
    } else {
      judge(step, leaves);
    }
    steps_.push_back(std::move(step));
    return steps_.back().left.empty();
  }

  /// A job can get a protected file into a checkpoint before the monitor sees it, and an undo must not bring that back.
  void judge(RestoreStep& step, bool repository_leaves) const {
    const Walk walk = Walk::to(scope_.policy, step.path, Via::Command, type_of_mode(step.to.mode));
    const bool redirects = S_ISLNK(step.to.mode) && walk.leads_to_protected();
    const bool branch = walk.mark() != nullptr && walk.mark()->vetted && is_git_reference(walk.marked_at());
    if ((walk.mark() == nullptr || branch) && !redirects) return;
    step.guarded = true;
    if (step.to.mode == 0 && step.from.is_directory()) {
      // It goes only if all in it does.
      step.guarded = repository_leaves;
      return;
    }
    const bool allowed = step.to.mode == 0 ? repository_leaves && is_harmless(step.path, step.from)
                                           : (step.from.mode == 0 || !scope_.guards_hold) &&
                                                 (is_original(step.path, step.to) || is_harmless(step.path, step.to));
    if (!allowed && !(step.from.is_directory() && step.to.is_directory())) step.left = "it is protected or hidden";
  }

  bool is_harmless(const std::string& path, const TreeEntry& entry) const {
    if (entry.is_directory()) return true;
    if (!S_ISREG(entry.mode)) return false;
    std::string content;
    objects_.read_blob(entry.id, [&](std::string_view piece) {
      if (content.size() <= kMaxDocument) content += piece;
    });
    return content.size() <= kMaxDocument && is_harmless_git_file(path, content);
  }

  bool is_original(const std::string& path, const TreeEntry& entry) const {
    for (auto [root, at] : objects_.read_tree(scope_.first)) {
      if (!within(path, root)) continue;
      for (const auto& name : components(path.substr(root.size()))) at = objects_.read_tree(at)[name];
      return at == entry;
    }
    return false;
  }

  const ObjectStore& objects_;
  const RestoreScope& scope_;
  Strings leaving_;  ///< The repositories that did not exist yet.
  std::vector<RestoreStep> steps_;
};

/// What no checkpoint holds is moved aside, never overwritten.
void clear_the_way(const RestoreStep& step) {
  const mode_t there = examine(step.path).st_mode;
  if (there == 0) return;
  const bool recorded = is_kept(step.from) && step.from.mode != 0;
  const bool directories = S_ISDIR(there) && step.to.is_directory() && is_kept(step.from);
  if (directories || (recorded && !S_ISDIR(there) && !step.to.is_directory())) return;
  if (recorded && remove_file(step.path)) return;
  rename_file(step.path, fmt::format("{}.before-undo-{}", name_of(step.path).substr(0, 200), random_hex(2)));
}

}  // namespace

std::vector<RestoreStep> plan_restore(const ObjectStore& objects, const TreeEntry& from, const TreeEntry& to,
                                      const RestoreScope& scope) {
  return RestorePlanner(objects, scope).plan(from, to);
}

void restore(const ObjectStore& objects, std::vector<RestoreStep>& steps, Progress& progress) {
  const auto attempt = [&](RestoreStep& step, const auto& work) {
    if (!step.left.empty() || !step.failed.empty()) return;
    progress.count();
    try {
      work();
    } catch (const Error& error) {
      step.failed = error.what();
    }
  };
  // Removals come first, which also frees the space that the rest needs.
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (step->to.mode == 0) attempt(*step, [&] { remove_file(step->path); });
  }
  for (RestoreStep& step : steps) {
    if (step.to.mode == 0) continue;
    attempt(step, [&] {
      clear_the_way(step);
      if (step.to.is_directory()) return put_directory(step.path, step.to.mode);
      put_file(step.path, step.to.mode, [&](const Sink& sink) { objects.read_blob(step.to.id, sink); });
    });
  }
}

}  // namespace cordon
