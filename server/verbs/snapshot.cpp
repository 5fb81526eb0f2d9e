#include "verbs/snapshot.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "policy/credential.hpp"
#include "policy/toolchain.hpp"
#include "session/binding.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "session/notices.hpp"
#include "workspace/review/pending.hpp"

namespace cordon {
namespace {

/// Whether a verb that is typed in that directory could mean the session.
bool works_in(const SessionState& record, const std::string& directory) {
  return !record.scratch && record.starter != Starter::McpWrap && within(directory, record.project);
}

}  // namespace

SessionSnapshot::SessionSnapshot(const SessionDir& session, Ended if_ended)
    : state(session.state()),
      ended(if_ended == Ended::Shown && !session.is_live(session.load()) && !SupervisorLink::open_if_running(session)),
      status(ended ? SupervisorStatus{} : SupervisorLink::open(session).ask(GetStatus{})),
      record(session.load()) {}

Strings dropped_variables(const SessionSnapshot& live, const Policy& policy) {
  Strings names = live.status.dropped.value_or(Strings{});
  for (const auto& entry : live.status.dropped || live.ended ? Strings{} : current_environment()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (!judge_variable(policy, name, without_tokens(entry) == entry ? ValueKind::Plain : ValueKind::Credential)
             .allowed())
      names.push_back(name);
  }
  const auto stands_in = [&](const std::string& name) {
    return std::any_of(policy.secrets.begin(), policy.secrets.end(), [&](const auto& each) {
      const auto& logins = each.second.logins;
      return judge_secret(policy, each.first).allowed() &&
             (each.first == name ||
              std::any_of(logins.begin(), logins.end(), [&](const Login& login) { return login.variable == name; }));
    });
  };
  std::erase_if(names, [&](const std::string& name) {
    return is_session_plumbing(name) || names_a_registry(name) || stands_in(name) ||
           judge_variable(policy, name, ValueKind::Credential).allowed();
  });
  std::sort(names.begin(), names.end());
  return names;
}

bool has_live_session(const std::string& state) {
  const std::vector<SessionDir> all = SessionDir::all(state);
  return std::any_of(all.begin(), all.end(), [here = current_directory()](const SessionDir& session) {
    const auto record = session.load_if_sound();
    return record && session.is_live(*record) && works_in(*record, here);
  });
}

void require_outside() {
  if (environment_value("CORDON_SESSION").empty()) return;
  fail(
      "this runs inside the sandbox, which cannot see or change its own session. The user can type the "
      "/cordon: commands, or run cordon in a terminal of their own");
}

SupervisorStatus publish_change(const SessionDir& session, const Event& event, const std::string& for_model) {
  journal_if_possible(session, event);
  leave_notice(session, Audience::Model, for_model);
  return SupervisorLink::open(session).ask(PolicyChanged{});
}

std::string list_jobs(const std::vector<JobStatus>& jobs) {
  constexpr size_t kShown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(jobs.size(), kShown); ++i)
    text += fmt::format("\n  {:>7}  {}", jobs[i].pid, shortened(jobs[i].command, 90));
  return jobs.size() > kShown ? text + fmt::format("\n  and {} more", jobs.size() - kShown) : text;
}

Json jobs_json(const std::vector<JobStatus>& jobs) {
  Json list = Json::array();
  for (const JobStatus& job : jobs) {
    Strings grants;
    for (const Access& access : job.grants)
      grants.push_back("allow " + word_for(kind_of(access)) + " " + target_of(access));
    list.push_back({{"pid", job.pid},
                    {"call", job.call},
                    {"command", job.command},
                    {"grants", grants},
                    {"older_policy", job.older_policy}});
  }
  return list;
}

std::string note_older_jobs(const SupervisorStatus& status) {
  std::vector<JobStatus> older = status.jobs;
  std::erase_if(older, [](const JobStatus& job) { return !job.older_policy; });
  return older.empty() ? "" : "\nThese running jobs keep the file rules that they started with:" + list_jobs(older);
}

std::string starter_title(const SessionState& record) {
  return record.starter == Starter::Run ? "cordon run" : record.starter_name();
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
      const bool fits = id.empty() ? session.is_live(record) && works_in(record, here) : session.id().starts_with(id);
      if (fits) found.emplace_back(session, record);
      if (!fits && id.empty() && instead && works_in(record, here) && instead(session, record)) ended = session;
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
    reject("no session is live in {}; `cordon session list --all` shows the others", escape_controls(here));
  if (found.empty()) reject("there is no session \"{}\"; `cordon session list` shows the live ones", id);
  std::string list;
  for (const auto& [session, record] : found) {
    list += fmt::format("\n  {}  {}  {}", session.id(), starter_title(record), record.profile_text());
  }
  reject("more than one session fits; choose one with --session:{}", list);
}

}  // namespace cordon
