#include "cli/commands.hpp"

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/backend.hpp"
#include "sandbox/call.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "session/start.hpp"
#include "verbs/preview.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

Preview preview_here(const std::string& profile, const std::string& backend) {
  const Locations places = Locations::from_environment();
  return preview_policy(places.state, new_record(places, current_directory(), profile), backend);
}

void end_single_use(const SessionDir& session) {
  stop_supervisor(session);
  forget_unless_needed(session);
}

int run_in_session(const std::string& host, const std::string& profile, const std::string& session_id,
                   const Strings& command) {
  const Locations places = Locations::from_environment();
  const bool single_use = session_id.empty();
  const SessionDir session(places.state, single_use ? (host.empty() ? "run" : host) + "-" + random_hex(4) : session_id);
  bool fresh = false;
  const auto make = [&] {
    SessionState record = new_record(places, current_directory(), profile);
    load_policy(places.state, record);
    record.host = host;
    record.single_use = single_use;
    if (single_use) record.owners = {Owner::of(getpid())};
    fresh = true;
    return record;
  };
  session.create(make, [&](const SessionState& old) {
    if (!session.is_live(old) && !old.host.empty())
      reject("the session \"{}\" belongs to {} and has ended", session.id(), old.host);
    return session.is_live(old);
  });
  if (!profile.empty() && !fresh &&
      new_record(places, current_directory(), profile).profile != session.load().profile) {
    reject("the session \"{}\" has the profile {}; change it with `cordon profile`", session.id(),
           session.load().profile_text());
  }
  try {
    const int status = run_call(session, {command, "", {}, fresh});
    if (single_use) end_single_use(session);
    return status;
  } catch (const Error&) {
    if (single_use) end_single_use(session);
    throw;
  }
}

}  // namespace

int run_confined(const std::string& profile, const std::string& session_id, const Strings& command) {
  if (command.empty()) reject("usage: cordon run [--profile NAME|FILE] [--session ID] -- COMMAND...");
  return run_in_session("", profile, session_id, command);
}

int wrap_mcp_server(const std::string& profile, const Strings& command) {
  if (command.empty()) reject("usage: cordon mcp-wrap [--profile NAME|FILE] -- SERVER...");
  return run_in_session("mcp-wrap", profile, "", command);
}

Reply list_sessions() {
  Reply reply{"", Json::array()};
  Strings lines;
  for (const SessionDir& session : SessionDir::all(Locations::from_environment().state)) {
    try {
      const SessionState record = session.load();
      if (!session.is_live(record)) continue;
      const auto supervisor = supervisor_of(session);
      reply.json.push_back({{"session", session.id()},
                            {"host", record.host},
                            {"project", record.project},
                            {"profile", record.profile},
                            {"addons", record.addons},
                            {"supervisor", supervisor ? Json(supervisor->pid) : Json()}});
      lines.push_back(fmt::format("{:<36}  {:<11}  {:<10}  {}", session.id(),
                                  record.host.empty() ? "cordon run" : record.host, record.profile_text(),
                                  escape_controls(abbreviate(record.project, record.home))));
    } catch (const Error& error) {
      complain(error.what());
    }
  }
  reply.text = lines.empty() ? "No session is live." : join(lines, "\n");
  return reply;
}

Reply stop_session(const std::string& id) {
  const SessionDir session = choose_session(Locations::from_environment().state, id);
  stop_supervisor(session);
  Reply reply{fmt::format("Stopped {} and its jobs.", session.id()), {{"session", session.id()}}};
  if (!session.exists()) return reply;
  try {
    session.load();
  } catch (const Error&) {
    const std::string aside = fmt::format("{}.damaged-{}", session.record_file(), now_ms());
    check(rename(session.record_file().c_str(), aside.c_str()), "cannot move {}", session.record_file());
    reply.text +=
        fmt::format("\nIts damaged record is now {}. It starts again with your usual profile and no grants.", aside);
    return reply;
  }
  const SessionState record = session.update([](SessionState& changed) { changed.stopped = true; });
  if (!record.temp.empty()) remove_tree(record.temp);
  if (!record.owners.empty() && session.is_live(record))
    reply.text += "\nIts agent is still running, and its next call will be confined as before.";
  return reply;
}

Reply check_profile(const std::string& file) {
  const bool is_name = is_profile_name(file) && !exists(file);
  const Locations places = Locations::from_environment();
  SessionState record = new_record(places, current_directory(), is_name || contains(file, "/") ? file : "./" + file);
  record.backend = native_backend();
  const LoadedPolicy loaded = load_policy(places.state, record);
  std::string text = escape_controls(file) + " is valid.";
  for (const auto& note : loaded.policy->notes) text += "\nNote: " + note;
  return {text, {{"valid", true}, {"profiles", loaded.profiles}, {"notes", loaded.policy->notes}}};
}

Reply show_policy(const std::string& profile, const std::string& backend) {
  const std::string chosen = backend.empty() ? native_backend() : backend;
  const Preview preview = preview_here(profile, chosen);
  for (const auto& warning : preview.loaded.warnings) complain(warning);
  return {std::string(trim(preview.plan)), {{"backend", chosen}, {"plan", preview.plan}}};
}

}  // namespace cordon
