#include "verbs/review.hpp"

#include <algorithm>

#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/journal.hpp"
#include "session/notices.hpp"
#include "verbs/apply_checkpoint.hpp"
#include "workspace/review/project_clone.hpp"
#include "workspace/review/shown.hpp"

namespace cordon {
namespace {

using Kind = Outcome::Kind;

std::string why_not(const SettledSession& settled, const Outcome& outcome) {
  const Change& change = *outcome.change;
  if (outcome.kind == Kind::Marked)
    return fmt::format("{}; to land it: /cordon:apply {}",
                       change.group == Change::Group::Git ? change.mark : "it would run outside the sandbox",
                       settled.display_path(change.marked_at));
  if (outcome.kind != Kind::Conflict) return outcome.detail;
  return "conflict: you changed it too" +
         (change.source.empty() ? "" : "; the held version is " + settled.display_path(change.source));
}

/// Says which files a repository's commits wait for, and what to type.
std::string why_commits_wait(const SettledSession& settled, const std::string& git, const std::vector<Outcome>& files) {
  constexpr size_t kNamed = 10;
  Strings names;
  Strings to_apply;
  Strings to_discard;
  for (const Outcome& file : files) {
    const Change& change = *file.change;
    if (names.size() == kNamed) break;
    add_once(names, settled.display_path(change.path));
    const std::string typed = settled.display_path(change.mark.empty() ? change.path : change.marked_at);
    const std::string word = typed.starts_with("~/") ? "~/" + shell_quote(typed.substr(2))
                                                     : shell_quote(typed.starts_with('-') ? "./" + typed : typed);
    add_once(change.conflict || change.locked ? to_discard : to_apply, word);
  }
  std::string text =
      fmt::format("  {}: the commits and the index stay held, because they change {}{}, which did not land", git,
                  join(names, ", "), files.size() > kNamed ? " and more" : "");
  if (!to_discard.empty())
    text += fmt::format("\n    to keep your version and land the commits: /cordon:discard {}, then /cordon:apply",
                        join(to_discard, " "));
  if (!to_apply.empty())
    text += fmt::format("\n    to land them together: /cordon:apply {} {}", join(to_apply, " "),
                        git.starts_with("~/") ? "~/" + shell_quote(git.substr(2)) : shell_quote(git));
  return text;
}

Reply describe(const SettledSession& settled, const std::vector<Outcome>& outcomes, const std::string& done_word) {
  Reply reply{"", {{lower(done_word), Json::array()}, {"left", Json::array()}}};
  Strings done;
  Strings left;
  for (const Outcome& outcome : outcomes) {
    const Change& change = *outcome.change;
    const bool git = change.group == Change::Group::Git;
    const std::string path = settled.display_path(git ? git_directory_of(change.path) : change.path);
    if (outcome.kind == Kind::Done) {
      if (change.implied) continue;
      reply.json[lower(done_word)].push_back(change.path);
      const std::string line =
          git ? fmt::format("  {:<8} commits and branches in {}", "git", path)
              : fmt::format("  {:<8} {}",
                            change.merged && done_word == "Applied" ? "merged"
                                                                    : kind_of_change(change.old_mode, change.new_mode),
                            path);
      git ? add_once(done, line) : done.push_back(line);
      continue;
    }
    if (change.implied && outcome.kind != Kind::Failed) continue;
    constexpr std::array kReasons{"", "conflict", "marked", "refused", "failed", "refused"};
    reply.json["left"].push_back({{"path", change.path},
                                  {"reason", kReasons.at(static_cast<size_t>(outcome.kind))},
                                  {"detail", outcome.detail}});
    if (outcome.kind == Kind::Waiting) {
      add_once(left, why_commits_wait(settled, path, *outcome.waits_for));
    } else if (git && outcome.kind == Kind::Conflict) {
      add_once(left, fmt::format("  {}: conflict: you have committed, staged or switched there too", path));
    } else {
      const std::string line = fmt::format("  {}: {}", path, why_not(settled, outcome));
      git ? add_once(left, line) : left.push_back(line);
    }
    if (outcome.kind != Kind::Marked) reply.status = 1;
  }
  Strings parts;
  if (!done.empty())
    parts.push_back(fmt::format("{} {}:\n{}", done_word, counted(done.size(), "change"), some_lines(done, kListed)));
  if (!left.empty()) parts.push_back("Still held:\n" + some_lines(left, kListed));
  reply.text = join(parts, "\n");
  return reply;
}

void forget_shown(const Pending& pending, const std::vector<Outcome>& outcomes) {
  ShownChanges shown(pending.session());
  for (const Outcome& outcome : outcomes) {
    if (outcome.kind == Kind::Done) shown.forget(*outcome.change);
  }
  shown.store(pending);
}

Reply nothing_held(const Selection& selection, const char* done_key) {
  return {selection.paths.empty() ? "No changes are held." : "No change is held there; /cordon:diff lists them.",
          {{done_key, Json::array()}, {"left", Json::array()}},
          selection.paths.empty() ? 0 : 1};
}

}  // namespace

SettledSession::SettledSession(const SessionDir& settled, const Progress::Report& report)
    : session(settled), lock(lock_file(settled.file("changes.lock"))), link(SupervisorLink::open_if_running(settled)) {
  if (link) link->ask(Flush{}, report);
  record = session.load();
  policy = load_policy(session.state(), record).policy;
  Progress progress("reading the clone of the project", report);
  close_left_clone(session, policy, progress);
}

void SettledSession::expect_writes(const Strings& paths) {
  if (link && !paths.empty()) link->ask(ExpectWrites{paths});
}

std::string SettledSession::conclude(const Event& event, const std::string& for_model) {
  journal_if_possible(session, event);
  leave_notice(session, Audience::Model, for_model);
  const bool jobs = link && !link->ask(Flush{}).jobs.empty();
  return jobs ? "\nJobs are running, and may need a restart to see all of this; /cordon:status lists them." : "";
}

std::string SettledSession::display_path(const std::string& path) const {
  return path_for_display(path, record.project, record.home);
}

Selection SettledSession::select(const ReviewOptions& options) const {
  Selection selection{{}, options.all};
  for (const auto& typed : options.paths) {
    const std::string path = normalize(absolute(typed, current_directory(), record.home));
    // The layer may have a directory where the real name is a symlink, so both readings count.
    selection.paths.push_back(path);
    add_once(selection.paths, join_path(resolve(parent_of(path)).path, name_of(path)));
  }
  return selection;
}

std::string path_for_display(const std::string& path, const std::string& project, const std::string& home) {
  const bool inside = within(path, project) && path != project && project != "/";
  return escape_controls(inside ? path.substr(project.size() + 1) : abbreviate(path, home));
}

std::string counted(size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::string some_lines(const Strings& lines, size_t limit) {
  if (lines.size() <= limit) return join(lines, "\n");
  return join({lines.begin(), lines.begin() + static_cast<ptrdiff_t>(limit)}, "\n") +
         fmt::format("\n  and {} more", lines.size() - limit);
}

Reply apply_held(const SessionDir& session, const ReviewOptions& options) {
  SettledSession settled(session, options.report);
  const Selection selection = settled.select(options);
  const Pending pending(session, settled.record, *settled.policy,
                        selection.paths.empty() ? Caches::LeftOut : Caches::Included);
  std::vector<Outcome> plan = plan_apply(pending, selection);
  ApplyCheckpoint checkpoint(settled, plan, options.report);
  Strings marked;
  for (const Outcome& outcome : plan) {
    if (outcome.kind == Kind::Done && !outcome.change->mark.empty()) marked.push_back(outcome.change->path);
  }
  settled.expect_writes(marked);
  Progress progress("applying", options.report);
  const Strings branches = apply_changes(pending, plan, progress);
  forget_shown(pending, plan);
  const std::string problem = checkpoint.finish(plan);
  if (plan.empty()) return nothing_held(selection, "applied");

  Reply reply = describe(settled, plan, "Applied");
  reply.json["branches"] = branches;
  for (const auto& branch : branches)
    reply.text +=
        fmt::format("\nThe held commits are now on the branch {}, for you to merge.", escape_controls(branch));
  reply.text += problem;
  const size_t count = reply.json["applied"].size();
  if (count > 0)
    reply.text += settled.conclude(ApplyEvent{count}, "the user has applied held changes to the real files");
  return reply;
}

Reply discard_held(const SessionDir& session, const ReviewOptions& options) {
  SettledSession settled(session, options.report);
  const Selection selection = settled.select(options);
  const Pending pending(session, settled.record, *settled.policy,
                        options.all || !selection.paths.empty() ? Caches::Included : Caches::LeftOut);
  Progress progress("discarding", options.report);
  const auto [outcomes, number] =
      discard_changes(pending, selection, DiscardStore(session.state(), settled.record.project), progress);
  if (outcomes.empty()) return nothing_held(selection, "discarded");
  forget_shown(pending, outcomes);
  Reply reply = describe(settled, outcomes, "Discarded");
  if (number != 0) {
    reply.json["number"] = number;
    reply.text +=
        fmt::format("\nTo hold this again within {} days: /cordon:discard --restore {}", kDiscardedDays, number);
  }
  reply.text += settled.conclude(DiscardEvent{reply.json["discarded"].size()},
                                 "the user has discarded held changes; read those files again before you edit them");
  return reply;
}

}  // namespace cordon
