#include "workspace/review/classify.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "git/ignore_rules.hpp"
#include "git/names.hpp"
#include "git/vetting.hpp"
#include "guard/instructions.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"
#include "session/risk.hpp"
#include "workspace/review/caches.hpp"
#include "workspace/review/held_refs.hpp"

namespace cordon {
namespace {

using Group = Change::Group;

class Classifier {
 public:
  Classifier(const SessionDir& session, const SessionState& record, const Policy& policy)
      : policy_(policy), risks_(policy, record), rules_(session.file("ignore-"), record.home) {
    for (const auto& entry : record.search_path) {
      if (entry.starts_with('/')) search_path_.insert(resolve(entry).path);
    }
  }

  void classify(Change& change) {
    const std::string& path = change.path;
    const FileType type = type_of_mode(change.new_mode == 0 ? change.old_mode : change.new_mode);
    const Walk walk = Walk::to(policy_, path, Via::Command, type);
    change.hidden = walk.view() == View::Hidden;
    change.locked = walk.rights().reason(Use::Write).locked || walk.rights().write->locked;
    // An empty one is where a mount covered the real file.
    if (change.hidden && change.layer != nullptr &&
        (type == FileType::Directory || examine(change.source).st_size == 0)) {
      change.group = Group::Same;
      change.locked = true;
    }
    if (change.group == Group::Same) return;
    // In a private home the agent has edited a copy without the tokens, or one of what a symlink leads to.
    const bool replaces_link = S_ISLNK(change.old_mode) && !S_ISLNK(change.new_mode);
    if (change.layer != nullptr && !change.layer->has_overlay() && change.old_mode != 0 &&
        (change.hidden || replaces_link)) {
      change.conflict = true;
      change.base.clear();
    }
    if (change.layer == nullptr && !change.ordinary)
      return mark(change,
                  change.restored && walk.mark() == nullptr ? "it was restored, and may be a protected name"
                                                            : "it is a protected name",
                  walk.mark() != nullptr ? walk.marked_at() : path);

    if (root_of(change) == policy_.home && is_cache(path, policy_.home)) {
      change.group = Group::Cache;
      return;
    }
    find_mark(change, walk, type);
    if (change.mark.empty() && is_in_git(path)) {
      change.group = Group::Git;
    } else if (change.mark.empty() && is_ignored(change, type)) {
      change.group = Group::Ignored;
    }
  }

 private:
  static void mark(Change& change, const std::string& why, const std::string& at) {
    change.mark = why;
    change.marked_at = at;
  }

  /// The directory of its layer, or the one that a layer for it would have.
  std::string root_of(const Change& change) const {
    if (change.layer != nullptr) return change.layer->root();
    if (within(change.path, policy_.project)) return policy_.project;
    return within(change.path, policy_.home) ? policy_.home : "/";
  }

  void find_mark(Change& change, const Walk& walk, FileType type) const {
    const std::string& path = change.path;
    const std::string git = git_directory_of(path);
    const bool is_controlling =
        is_one_of(name_of(path), {".git", "config", "config.worktree", "commondir"}) || path.ends_with(".sample");
    if (!git.empty() && change.old_mode == 0 &&
        (type == FileType::Directory || (is_controlling && is_harmless_file(change))))
      return;
    if (!git.empty() && name_of(path) == "config" && is_harmless_file(change)) return;
    const FileRule* rule = walk.mark();
    if (rule != nullptr && !(rule->vetted && is_among_git_references(walk.marked_at())))
      return mark(change, rule->origin.text, walk.marked_at());
    if (S_ISLNK(change.new_mode) && (walk.leads_to_protected() || !git.empty()))
      return mark(change, "a symlink there would redirect protected files", path);
    if (!git.empty() && !is_git_bookkeeping(path, git_change(change.old_mode, change.new_mode)))
      return mark(change, "it is one of git's own files", git_part(path, git));
    if (S_ISLNK(change.new_mode) && leads_to_search_path(path)) return mark(change, "it is on your PATH", path);
    if (aims_at_hidden(change)) return mark(change, "it leads to a hidden file", path);
    find_mark_above(change, type);
    if (!change.mark.empty() || !git.empty() || S_ISDIR(change.new_mode) || change.new_mode == 0) return;
    const bool executable = S_ISREG(change.new_mode) && (change.new_mode & 0111) != 0;
    const auto otherwise = S_ISLNK(change.new_mode) ? Risks::Content::Unknown : Risks::Content::Data;
    if (const auto runs = risks_.of_writing(path, executable ? Risks::Content::Program : otherwise))
      mark(change, runs->why, runs->at);
  }

  bool aims_at_hidden(const Change& change) const {
    Variables aims;
    if (S_ISLNK(change.new_mode))
      aims[""] = absolute(link_target(open_directory(parent_of(change.source)).get(), name_of(change.source)),
                          parent_of(change.path), "/");
    if (S_ISREG(change.new_mode) && is_instruction_file(policy_, name_of(change.path))) {
      const auto imports_of = [&](const std::string& file) {
        return imports_in(read_untrusted(file, kMaxMoved).value_or(""), parent_of(change.path), policy_.home);
      };
      aims = imports_of(change.source);
      for (const auto& own : imports_of(change.path)) aims.erase(own.first);
    }
    return std::any_of(aims.begin(), aims.end(),
                       [&](const auto& aim) { return is_out_of_agents_reach(policy_, aim.second); });
  }

  /// The policy knows only this project. Another one in the layer is judged as if it were this one.
  void find_mark_above(Change& change, FileType type) const {
    const std::string& path = change.path;
    const std::string root = root_of(change);
    for (std::string at = path; at != root; at = parent_of(at)) {
      const std::string above = parent_of(at);
      const std::string head = join_path(above, "HEAD");
      const bool repository = exists(head) || (change.layer != nullptr && exists(change.layer->upper_of(head)));
      if (repository && is_git_control_name(name_of(at)))
        return mark(change, "git could take its directory for a repository", at);
      if (within(path, policy_.project) || name_of(at) == "HEAD" || is_in_git(path)) continue;
      const Walk here = Walk::to(policy_, policy_.project + path.substr(above.size()), Via::Command, type);
      if (here.mark() != nullptr && here.marked_at() == join_path(policy_.project, name_of(at)))
        return mark(change, here.mark()->origin.text, at);
    }
  }

  bool leads_to_search_path(const std::string& path) const {
    return std::any_of(search_path_.begin(), search_path_.end(),
                       [&](const auto& entry) { return within(entry, path); });
  }

  bool is_harmless_file(Change& change) const {
    const auto& content = change.vetted =
        change.source.empty() ? std::nullopt : read_untrusted(change.source, kMaxDocument);
    if (!content) return false;
    if (change.old_mode == 0) return is_harmless_git_file(policy_, change.path, *content);
    return refused_git_settings(policy_, read_untrusted(change.path, kMaxDocument).value_or(""), *content, change.path)
        .empty();
  }

  static std::string git_part(const std::string& path, const std::string& git) {
    return path == git ? git : join_path(git, components(path.substr(git.size())).front());
  }

  /// By the real project's rules: with the layer's, the agent could keep a change out of sight.
  bool is_ignored(const Change& change, FileType type) {
    if (root_of(change) == policy_.home && change.path.starts_with(policy_.home + "/.")) return false;
    return rules_.ignores(root_of(change), change.path, type);
  }

  const Policy& policy_;
  Risks risks_;
  std::set<std::string> search_path_;
  IgnoreRules rules_;
};

}  // namespace

void classify(std::vector<Change>& changes, const SessionDir& session, const SessionState& record,
              const Policy& policy) {
  if (changes.empty()) return;
  Classifier classifier(session, record, policy);
  for (Change& change : changes) classifier.classify(change);
  mark_risky_commits(changes, policy);
}

}  // namespace cordon
