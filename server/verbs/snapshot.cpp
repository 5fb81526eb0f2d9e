#include "verbs/snapshot.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "session/binding.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "workspace/review/pending.hpp"
#include "workspace/undo/store_files.hpp"

namespace cordon {

SessionSnapshot::SessionSnapshot(const SessionDir& session)
    : state(session.state()), status(SupervisorLink::open(session).ask("status").body), record(session.load()) {}

bool SessionSnapshot::has_gap(std::string_view id) const {
  const Json& gaps = status.at("gaps");
  return std::any_of(gaps.begin(), gaps.end(), [&](const Json& gap) { return text_of(gap, "id") == id; });
}

void require_outside() {
  if (environment_value("CORDON_SESSION").empty()) return;
  fail(
      "this runs inside the sandbox, which cannot see or change its own session. The user can type the "
      "/cordon: commands, or run cordon in a terminal of their own");
}

Json publish_change(const SessionDir& session, const std::string& event, Json fields, const std::string& for_model) {
  journal_if_possible(session, event, std::move(fields));
  leave_notice(session, Audience::Model, for_model);
  return SupervisorLink::open(session).ask("changed").body;
}

std::string list_jobs(const Json& jobs) {
  constexpr size_t kShown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(jobs.size(), kShown); ++i) {
    text += fmt::format("\n  {:>7}  {}", jobs[i].at("pid").get<int>(), text_of(jobs[i], "command").substr(0, 90));
  }
  return jobs.size() > kShown ? text + fmt::format("\n  and {} more", jobs.size() - kShown) : text;
}

std::string note_older_jobs(const Json& status) {
  Json older = Json::array();
  for (const Json& job : status.at("jobs")) {
    if (job.at("older_policy") == true) older.push_back(job);
  }
  return older.empty() ? "" : "\nThese running jobs keep the file rules that they started with:" + list_jobs(older);
}

Strings ended_sessions_with_changes(const SessionDir& session, const SessionState& record) {
  constexpr size_t kNamed = 3;
  Strings ids;
  const std::vector<SessionDir> all = SessionDir::all(session.state());
  for (auto other = all.rbegin(); other != all.rend() && ids.size() < kNamed; ++other) {
    try {
      if (other->id() == session.id() || !may_hold_changes(*other, record.home)) continue;
      const SessionState theirs = other->load();
      if (theirs.project == record.project && !other->is_live(theirs)) ids.push_back(other->id());
    } catch (const Error&) {
      // `session list` reports a damaged one.
    }
  }
  return ids;
}

void forget_unless_needed(const SessionDir& session) {
  if (!session.exists()) return;
  const SessionState record = session.load();
  if (may_hold_changes(session, record.home) || list_checkpoints(session, record.project).size() > 1) return;
  remove_tree(own_directory(store_directory(session.state(), record.project), session.id()));
  remove_tree(session.directory());
}

SessionDir choose_session(const std::string& state, const std::string& id,
                          const std::function<bool(const SessionDir&, const SessionState&)>& instead) {
  if (!id.empty() && SessionDir(state, id).exists()) return {state, id};
  if (const auto conversation = id.empty() ? std::nullopt : load_conversation(state, id)) {
    if (!conversation->session.empty()) return {state, conversation->session};
  }
  const std::string here = id.empty() ? current_directory() : "";
  std::vector<std::pair<SessionDir, SessionState>> found;
  std::optional<SessionDir> ended;
  for (const SessionDir& session : SessionDir::all(state)) {
    try {
      const SessionState record = session.load();
      const bool fits = id.empty() ? session.is_live(record) && !record.self_test && record.host != "mcp-wrap" &&
                                         within(here, record.project)
                                   : session.id().starts_with(id);
      if (fits) found.emplace_back(session, record);
      if (!fits && id.empty() && instead && within(here, record.project) && instead(session, record)) ended = session;
    } catch (const Error&) {
      // A damaged record can still be named in full.
    }
  }
  if (id.empty()) {
    // A session in the home or in "/" holds this directory too, but is not this project's.
    size_t deepest = 0;
    for (const auto& each : found) deepest = std::max(deepest, each.second.project.size());
    std::erase_if(found, [&](const auto& each) { return each.second.project.size() < deepest; });
  }
  if (found.size() == 1) return found[0].first;
  if (found.empty() && ended) return *ended;
  if (found.empty() && id.empty())
    reject("no session is live in {}; `cordon session list` shows the others", escape_controls(here));
  if (found.empty()) reject("there is no session \"{}\"; `cordon session list` shows the live ones", id);
  std::string list;
  for (const auto& [session, record] : found) {
    list += fmt::format("\n  {}  {}  {}", session.id(), record.host.empty() ? "cordon run" : record.host,
                        record.profile_text());
  }
  reject("more than one session fits; choose one with --session:{}", list);
}

}  // namespace cordon
