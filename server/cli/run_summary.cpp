#include "cli/run_summary.hpp"

#include "git/names.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "os/time_text.hpp"
#include "session/journal.hpp"
#include "verbs/review.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {
namespace {

constexpr size_t kMostSummarised = 1000;

/// Log collectors cut long lines.
void put_list(Json& summary, const std::string& key, Json list) {
  summary["counts"][key] = list.size();
  if (list.size() > kMostSummarised) list.erase(list.begin() + kMostSummarised, list.end());
  summary[key] = std::move(list);
}

}  // namespace

void RunSummary::note(const Json& entry) {
  const std::string name = text_of(entry, "event");
  if (name == CallEvent::kName) ++calls_;
  if (name == UnconfinedEvent::kName) ++unconfined_;
  if (name == RefusalEvent::kName)
    ++refusals_[{text_of(entry, "kind"), text_of(entry, "target"), text_of(entry, "rule")}];
  if (name == CheckpointEvent::kName) add_once(problems_, text_of(entry, "reason"));
}

void RunSummary::add_session(const SessionDir& session) {
  sessions_.push_back(verify_log(session).json);
  try {
    add_changes(session);
    const Reply diff = show_diff(session, {.paths = {}, .report = {}, .unattended = true});
    for (const Json& change : diff.json.at("changes"))
      held_.push_back({{"path", change.at("path")}, {"kind", change.at("kind")}});
  } catch (const Error& error) {
    problems_.emplace_back(error.what());
  }
}

void RunSummary::add_changes(const SessionDir& session) {
  const SessionState record = session.load();
  if (checkpoint_roots(record).empty())
    problems_.emplace_back("the project holds the home, so its changes are not known");
  if (!has_calls_to_undo(session, record.project)) return;
  Store store(store_directory(session.state(), record.project));
  std::map<std::string, PathChange> sums;
  for (const Segment& segment : store.checkpoints.segments(session.id(), 1)) {
    for (const PathChange& change : store.trees.changes(segment.from, segment.to))
      sums.try_emplace(change.path, change).first->second.to = change.to;
  }
  std::set<std::string> repositories;
  for (const auto& [path, change] : sums) {
    const auto mode_of = [](const TreeEntry& entry) { return entry.is_directory() ? 0 : entry.mode; };
    if (change.from.is_like(change.to) || (mode_of(change.from) | mode_of(change.to)) == 0) continue;
    if (!is_in_git(path)) {
      changes_.push_back({{"path", path}, {"kind", kind_of_change(mode_of(change.from), mode_of(change.to))}});
    } else if (repositories.insert(git_directory_of(path)).second) {
      changes_.push_back({{"path", git_directory_of(path)}, {"kind", "repository"}});
    }
  }
}

Json RunSummary::entry(int status) const {
  Json summary{{"version", 1},
               {"time", iso_time(now_ms())},
               {"event", "summary"},
               {"status", status},
               {"sessions", sessions_},
               {"problems", problems_},
               {"counts", {{"calls", calls_}, {"unconfined", unconfined_}}}};
  Json refusals = Json::array();
  for (const auto& [what, count] : refusals_)
    refusals.push_back({{"kind", what[0]}, {"target", what[1]}, {"rule", what[2]}, {"count", count}});
  put_list(summary, "refusals", std::move(refusals));
  put_list(summary, "changes", changes_);
  put_list(summary, "held", held_);
  return summary;
}

}  // namespace cordon
