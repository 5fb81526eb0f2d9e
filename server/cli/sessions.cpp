#include "cli/sessions.hpp"

#include "containers/store.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/time_text.hpp"
#include "session/link.hpp"
#include "session/locations.hpp"
#include "verbs/snapshot.hpp"
#include "workspace/retention.hpp"

namespace cordon {
namespace {

/// Returns what there is to add to the reply.
std::string record_stop(const SessionDir& session) {
  if (!session.exists()) return "";
  if (!session.load_if_sound()) {
    const std::string aside = fmt::format("{}.damaged-{}", session.record_file(), now_ms());
    check(rename(session.record_file().c_str(), aside.c_str()), "cannot move {}", session.record_file());
    return fmt::format("\nIts damaged record is now {}. It starts again with your usual profile and no grants.", aside);
  }
  const SessionState record = session.update([](SessionState& changed) { changed.stopped = true; });
  if (!record.temp.empty()) remove_tree(record.temp);
  const bool goes_on = !record.owners.empty() && session.is_live(record);
  return goes_on ? "\nIts agent is still running, and its next call will be confined as before." : "";
}

}  // namespace

Reply list_sessions(SessionList which) {
  Reply reply{"", Json::array()};
  Strings lines;
  for (const SessionDir& session : SessionDir::all(Locations::from_environment().state)) {
    try {
      const SessionState record = session.load();
      const bool live = session.is_live(record);
      if (!live && which == SessionList::Live) continue;
      const auto supervisor = supervisor_of(session);
      reply.json.push_back({{"session", session.id()},
                            {"host", record.starter_name()},
                            {"project", record.project},
                            {"profile", record.profile},
                            {"addons", record.addons},
                            {"ended", !live},
                            {"active", iso_time(session.last_active())},
                            {"supervisor", supervisor ? Json(supervisor->pid) : Json()}});
      lines.push_back(fmt::format("{:<36}  {:<11}  {:<10}  {}", session.id(), starter_title(record),
                                  record.profile_text(), escape_controls(abbreviate(record.project, record.home))));
      if (!live) lines.back() += "  (ended " + local_moment(session.last_active()) + ")";
    } catch (const Error& error) {
      complain(error.what());
    }
  }
  reply.text = join(lines, "\n");
  if (lines.empty()) reply.text = which == SessionList::Live ? "No session is live." : "There is no session.";
  return reply;
}

Reply prune_sessions(Images images) {
  require_outside();
  const Locations places = Locations::from_environment();
  Pruned pruned = prune_state(places.state, places.config, Pruning::AtOnce);
  const std::string stores = container_stores(places.state);
  for (const auto& key : images == Images::All ? list_names(stores) : Strings{})
    pruned.bytes += remove_container_stores(join_path(stores, key));
  Reply reply{fmt::format("Removed {}, and freed {:.1f} MB.", counted(pruned.sessions.size(), "session"),
                          static_cast<double>(pruned.bytes) / 1e6),
              {{"removed", pruned.sessions}, {"holding", pruned.holding}, {"bytes", pruned.bytes}}};
  for (const auto& id : pruned.holding)
    reply.text += fmt::format("\n{0} stays, because it holds changes: cordon diff --session {0}", id);
  return reply;
}

Reply stop_session(const std::string& id) {
  const SessionDir session = choose_session(Locations::from_environment().state, id);
  const auto supervisor = supervisor_of(session);
  const auto record = session.load_if_sound();
  stop_supervisor(session);
  Reply reply{fmt::format("Stopped {} and its jobs.", session.id()), {{"session", session.id()}}};
  // A session for one command removes its own record, at any moment from now on, and has no successor.
  const bool removes_itself = supervisor && record && record->single_use;
  // Before the wait, because a successor takes the temp directory over as soon as this supervisor has exited.
  if (!removes_itself) reply.text += record_stop(session);
  if (supervisor) wait_for_exit(*supervisor);
  if (removes_itself && !record->temp.empty()) remove_tree(record->temp);
  return reply;
}

}  // namespace cordon
