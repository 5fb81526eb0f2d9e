#include "cli/run.hpp"

#include <algorithm>

#include "hooks/agents.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/backend_kind.hpp"
#include "sandbox/call.hpp"
#include "session/link.hpp"
#include "session/profile_files.hpp"
#include "session/start.hpp"
#include "workspace/retention.hpp"

namespace cordon {
namespace {

void end_single_use(const SessionDir& session) {
  const auto supervisor = supervisor_of(session);
  stop_supervisor(session);
  if (supervisor && session.exists()) wait_for_exit(*supervisor);
  // One that lives is still recording the last changes, and then does this itself.
  if (!supervisor || !supervisor->alive()) forget_unless_needed(session);
}

/// For a command that is a whole agent.
void prepare_for_agent(const SessionState& record, const Strings& profiles, const std::string& program) {
  for (const auto& name : agent_names()) {
    const AgentTraits traits = find_agent(name)->traits();
    if (std::count(profiles.begin(), profiles.end(), name) == 0) {
      if (name_of("/" + program) == *traits.command)
        complain(fmt::format(
            "{} needs its login and its model, which this profile keeps from it. Run: cordon run --profile {} -- {}",
            *traits.title, name, *traits.command));
      continue;
    }
    // A rule opens only what exists, and transcripts that went into the layer could not be resumed.
    const Profile own = shipped_profile(name).value();
    for (const auto& path : own.write) {
      if (!path.ends_with(".json")) make_directories(absolute(path, "/", record.home));
    }
  }
}

int run_in_session(Starter starter, const std::string& profile, const std::string& session_id, const Strings& command) {
  const Locations places = Locations::from_environment();
  const bool single_use = session_id.empty();
  const SessionDir session(places.state,
                           single_use ? (starter == Starter::Run ? "run-" : "mcp-wrap-") + random_hex(4) : session_id);
  bool fresh = false;
  const auto make = [&] {
    SessionState record = new_record(places, current_directory(), profile);
    // A session that outlives this command must not be made with a policy that cannot be compiled.
    if (!single_use) load_policy(places.state, record);
    prepare_for_agent(record, chosen_profiles(record), command.front());
    record.starter = starter;
    record.single_use = single_use;
    if (single_use) record.owners = {Owner::of(getpid())};
    fresh = true;
    return record;
  };
  session.create(make, [&](const SessionState& old) {
    if (!session.is_live(old) && old.starter != Starter::Run)
      reject("the session \"{}\" belongs to {} and has ended", session.id(), old.starter_name());
    return session.is_live(old);
  });
  if (!profile.empty() && !fresh &&
      new_record(places, current_directory(), profile).profile != session.load().profile) {
    reject("the session \"{}\" has the profile {}; change it with `cordon profile`", session.id(),
           session.load().profile_text());
  }
  try {
    const int status = run_call(session, {.command = command, .print_warnings = fresh});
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
  return run_in_session(Starter::Run, profile, session_id, command);
}

int wrap_mcp_server(const std::string& profile, const Strings& command) {
  if (command.empty()) reject("usage: cordon mcp-wrap [--profile NAME|FILE] -- SERVER...");
  return run_in_session(Starter::McpWrap, profile, "", command);
}

}  // namespace cordon
