#include "hooks/visit.hpp"

#include <algorithm>

#include "hooks/agent_program.hpp"
#include "hooks/agents.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "sandbox/system.hpp"
#include "session/link.hpp"
#include "session/start.hpp"

namespace cordon {
namespace {

bool is_owned_by(const SessionState& record, const Owner& client) {
  return std::count(record.owners.begin(), record.owners.end(), client) > 0;
}

}  // namespace

Visit::Visit(const Agent& agent, const Json& event, int started_by)
    : agent_(agent),
      event_(event),
      started_by_(started_by),
      id_(text_of(event, "session_id")),
      conversation_(load_conversation(places_.state, id_).value_or(Conversation{})) {}

const SessionDir& Visit::session() {
  if (session_) return *session_;
  if (conversation_.session.empty()) return join();
  const SessionDir known(places_.state, conversation_.session);
  const bool joined = known.exists() && (agent_.traits().reports_every_start || is_part_of(known.load()));
  return joined ? session_.emplace(known) : join();
}

/// A client that joined under another release joins again, so that the record says what this one knows of it.
bool Visit::is_part_of(const SessionState& record) const {
  return is_owned_by(record, Owner::of(agent_.client_above(started_by_))) && record.agent_gaps == describe_gaps(agent_);
}

/// With no project, the client's latest.
std::optional<SessionDir> Visit::session_of(const Owner& client, const std::string& project) const {
  auto latest = session_of_client(places_.state, client);
  if (!latest || !latest->exists()) return std::nullopt;
  if (!agent_.traits().serves_several_projects || project.empty() || latest->load().project == resolve(project).path)
    return latest;
  for (const SessionDir& session : SessionDir::all(places_.state)) {
    const auto record = session.load_if_sound();
    if (record && record->project == resolve(project).path && is_owned_by(*record, client)) return session;
  }
  return std::nullopt;
}

SessionState Visit::new_session(const std::string& project, int client) const {
  if (project.empty())
    fail("this conversation has no sandbox, because its start was not seen; restart {}", *agent_.traits().title);
  SessionState record = new_record(places_, project, "");
  record.starter = Starter::Agent;
  record.agent = agent_.traits().name;
  if (const auto inherited = agent_.inheritance(places_.state, record.project, client))
    static_cast<Decisions&>(record) = *inherited;
  std::erase_if(record.grants, [](const Grant& grant) { return grant.once; });
  return record;
}

const SessionDir& Visit::join() {
  const AgentTraits traits = agent_.traits();
  const Owner client = Owner::of(agent_.client_above(started_by_));
  const std::string project = agent_.project_in(event_);
  const SessionDir session = conversation_.session.empty()
                                 ? session_of(client, project).value_or(SessionDir(places_.state, id_))
                                 : SessionDir(places_.state, conversation_.session);
  std::optional<SessionState> fresh;
  // Making it may fail, and must then leave no empty session behind.
  if (!session.exists()) fresh = new_session(project, client.pid);
  if (fresh) session.create([&] { return *fresh; }, [](const SessionState&) { return true; });
  const SessionState record = session.update([&](SessionState& changed) {
    std::erase_if(changed.owners, [&](const Owner& owner) { return !owner.alive() || owner == client; });
    // With no owner left, nothing of the earlier run is alive, and the system may allow a stronger backend by now.
    if (changed.owners.empty() && &backend_named(changed.backend) != &strongest_backend() && !supervisor_of(session))
      changed.backend.clear();
    if (changed.owners.empty()) note_network_settings(changed);
    if (changed.owners.empty()) changed.headless = environment_value(kHeadlessVariable);
    changed.owners.push_back(client);
    changed.agent_gaps = describe_gaps(agent_);
    lock_installation(changed);
    lock_agent_program(changed, *traits.title, *traits.command, client.pid);
    agent_.add_rules(changed, event_, client.pid);
  });
  conversation_.session = session.id();
  save_memory();
  bind_client(places_.state, client, session);
  SupervisorLink::open(session).ask(JournalEvent{StartEvent{*traits.name, id_, record.profile, record.addons}});
  just_joined_ = true;
  return session_.emplace(session);
}

}  // namespace cordon
