#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "verbs/diff_lines.hpp"
#include "verbs/snapshot.hpp"
#include "workspace/review/shown.hpp"

namespace cordon {
namespace {

using Group = Change::Group;

/// The lines that git has added to a log of where a branch has been.
Strings new_log_lines(const Change& change) {
  const size_t known = read_untrusted(change.path, 16 * kMaxDocument).value_or("").size();
  const std::string log = read_untrusted(change.source, 16 * kMaxDocument).value_or("");
  const std::string branch = change.path.substr(change.path.find("/logs/refs/") + std::strlen("/logs/refs/"));
  Strings lines;
  for (const auto& line : split(log.substr(std::min(known, log.size())), '\n')) {
    const Strings words = split(line, ' ');
    if (words.size() < 2 || !contains(line, "\t")) continue;
    lines.push_back(escape_controls(fmt::format("{} {} {}", branch.starts_with("heads/") ? branch.substr(6) : branch,
                                                words[1].substr(0, 8), line.substr(line.find('\t') + 1, 100))));
  }
  return lines;
}

class DiffWriter {
 public:
  DiffWriter(const SettledSession& settled, const ReviewOptions& options) : settled_(settled), lines_(options) {}

  void add(const Change& change) {
    if (change.group == Group::Git) return add_git(change);
    const Patch patch = patch_of(change);
    const std::string path =
        settled_.display_path(change.path) + (S_ISDIR(change.new_mode | change.old_mode) ? "/" : "");
    Strings notes;
    if (patch.added + patch.removed > 0) notes.push_back(fmt::format("+{} -{}", patch.added, patch.removed));
    if (!patch.note.empty()) notes.push_back(patch.note);
    if (S_ISLNK(change.new_mode)) notes.emplace_back("a symlink");
    const bool new_program = change.old_mode == 0 && S_ISREG(change.new_mode) && (change.new_mode & 0111) != 0;
    if (new_program) notes.emplace_back("executable");
    if (change.old_mode != 0 && change.new_mode != 0 && change.old_mode != change.new_mode && !S_ISLNK(change.new_mode))
      notes.push_back(fmt::format("mode {:o} to {:o}", change.old_mode & 0777, change.new_mode & 0777));
    if (change.merged) notes.emplace_back("merged with your changes");
    if (change.conflict) notes.emplace_back("CONFLICT: you changed it too");
    if (!change.mark.empty())
      notes.push_back(change.locked ? "LOCKED: it cannot be applied" : "RUNS OUTSIDE (" + change.mark + ")");
    any_marked_ = any_marked_ || !change.mark.empty();
    summary_.push_back(fmt::format("  {:<8} {}{}{}", kind_of_change(change.old_mode, change.new_mode), path,
                                   notes.empty() ? "" : "  ", join(notes, ", ")));
    json_["changes"].push_back(
        {{"path", change.path},
         {"kind", kind_of_change(change.old_mode, change.new_mode)},
         {"conflict", change.conflict},
         {"merged", change.merged.has_value()},
         {"marked", change.mark.empty() ? Json() : Json(change.mark)},
         {"applied_as", change.locked ? Json() : Json(change.mark.empty() ? change.path : change.marked_at)},
         {"patch", join(patch.lines, "\n")}});
    lines_.add(path, change.old_mode, change.new_mode, patch);
  }

  Reply finish(size_t ignored) {
    for (const auto& [git, lines] : commits_) {
      summary_.push_back(
          fmt::format("  {:<8} commits and branches in {}{}", "git", settled_.display_path(git),
                      contested_.contains(git) ? "  CONFLICT: you have committed, staged or switched too" : ""));
      if (marked_.contains(git)) summary_.back() += "  RUNS OUTSIDE (" + marked_.at(git) + ")";
      if (!lines.empty()) summary_.back() += "\n" + some_lines(lines, 10);
      json_["repositories"].push_back({{"path", git},
                                       {"conflict", contested_.contains(git)},
                                       {"marked", marked_.contains(git) ? Json(marked_.at(git)) : Json()}});
    }
    json_["ignored"] = ignored;
    Strings parts{"No changes are held."};
    if (!summary_.empty()) {
      parts = {fmt::format("{} held; the real files are unchanged:", counted(summary_.size(), "change")),
               some_lines(summary_, lines_.limit() / 4),
               "/cordon:apply [PATH…] lands them, and /cordon:discard [PATH…] drops them."};
    }
    if (any_marked_ || !marked_.empty())
      parts.emplace_back("A file that RUNS OUTSIDE the sandbox lands only if you name it.");
    if (ignored > 0)
      parts.push_back(
          fmt::format("Left out: {} that git ignores; --all shows those and the caches.", counted(ignored, "file")));
    for (const auto& id : ended_sessions_with_changes(settled_.session, settled_.record))
      parts.push_back(fmt::format("An earlier session holds changes: /cordon:diff --session {}", id));
    return {join(parts, "\n") + lines_.text("diff"), json_};
  }

 private:
  void add_git(const Change& change) {
    const std::string git = git_directory_of(change.path);
    Strings& lines = commits_[git];
    if (change.conflict) contested_.insert(git);
    if (!change.mark.empty()) marked_[git] = change.mark;
    if (!is_git_reference_log(change.path) || change.source.empty()) return;
    for (const auto& line : new_log_lines(change)) lines.push_back("             " + line);
  }

  const SettledSession& settled_;
  Strings summary_;
  DiffLines lines_;
  std::map<std::string, Strings> commits_;
  std::set<std::string> contested_;
  Variables marked_;
  bool any_marked_ = false;
  Json json_{{"changes", Json::array()}, {"repositories", Json::array()}};
};

}  // namespace

Reply show_diff(const SessionDir& session, const ReviewOptions& options) {
  const SettledSession settled(session, options.report);
  const Selection selection = settled.select(options);
  const Pending pending(session, settled.record, *settled.policy,
                        options.all || !selection.paths.empty() ? Caches::Included : Caches::LeftOut);
  DiffWriter writer(settled, options);
  Progress progress("comparing", options.report);
  ShownChanges shown(session);
  size_t ignored = 0;
  for (const Change& change : pending.changes()) {
    if (change.group == Group::Same || change.implied) continue;
    progress.count();
    if (selection.covers(change)) {
      shown.note(change, [&] { writer.add(change); });
    } else if (change.group == Group::Ignored && selection.paths.empty()) {
      ++ignored;
    }
  }
  if (!options.unattended) shown.store(pending);
  return writer.finish(ignored);
}

}  // namespace cordon
