#include "cli/commands.hpp"

#include <iostream>
#include <thread>

#include "containers/store.hpp"
#include "git/moved_refs.hpp"
#include "hooks/claude_code/import.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/root_only.hpp"
#include "policy/excess.hpp"
#include "sandbox/backend_kind.hpp"
#include "sandbox/call.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "session/start.hpp"
#include "verbs/review.hpp"
#include "verbs/snapshot.hpp"
#include "workspace/retention.hpp"

namespace cordon {
namespace {

bool human_agrees(const std::string& offer) {
  write_all(STDOUT_FILENO, offer + ". Do that? [y/N] ");
  std::string answer;
  return std::getline(std::cin, answer) && is_one_of(lower(trim(answer)), {"y", "yes"});
}

void end_single_use(const SessionDir& session) {
  stop_supervisor(session);
  forget_unless_needed(session);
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

Reply compare_with_ceiling(const std::string& state, const SessionState& record, const std::string& name,
                           const std::string& path) {
  constexpr size_t kNamed = 10;
  const auto text = read_file(path);
  if (!text) reject("there is no ceiling file {}", escape_controls(path));
  CeilingFile ceiling = parse_ceiling(*text, resolve(absolute(path, current_directory(), record.home)).path);
  // That leaves the policy as the profile asks for it.
  ceiling.audit = true;
  const LoadedPolicy loaded = load_policy(state, record, ceiling);
  const std::vector<Excess> excess = find_excess(*loaded.policy, *loaded.policy->audited);
  Reply reply{
      escape_controls(name) +
          (excess.empty() ? " stays within the ceiling." : " asks for more than the ceiling allows:"),
      {{"valid", true}, {"profiles", loaded.profiles}, {"notes", loaded.policy->notes}, {"excess", json_of(excess)}},
      excess.empty() ? 0 : 1};
  for (size_t i = 0; i < std::min(excess.size(), kNamed); ++i)
    reply.text += fmt::format("\n  {} ({})", excess[i].what, excess[i].rule);
  if (excess.size() > kNamed) reply.text += fmt::format("\n  and {} more, which --json lists", excess.size() - kNamed);
  return reply;
}

Reply record_stop(const SessionDir& session) {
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

}  // namespace

int run_confined(const std::string& profile, const std::string& session_id, const Strings& command) {
  if (command.empty()) reject("usage: cordon run [--profile NAME|FILE] [--session ID] -- COMMAND...");
  return run_in_session(Starter::Run, profile, session_id, command);
}

int wrap_mcp_server(const std::string& profile, const Strings& command) {
  if (command.empty()) reject("usage: cordon mcp-wrap [--profile NAME|FILE] -- SERVER...");
  return run_in_session(Starter::McpWrap, profile, "", command);
}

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
  stop_supervisor(session);
  // Before the wait, because a successor takes the temp directory over as soon as this supervisor has exited.
  Reply reply = record_stop(session);
  if (supervisor) wait_for_exit(*supervisor);
  return reply;
}

Reply check_profile(const std::string& file, const std::string& ceiling) {
  const bool is_name = is_profile_name(file) && !exists(file);
  const Locations places = Locations::from_environment();
  const SessionState record =
      new_record(places, current_directory(), is_name || contains(file, "/") ? file : "./" + file);
  if (!ceiling.empty()) return compare_with_ceiling(places.state, record, file, ceiling);
  const LoadedPolicy loaded = load_policy(places.state, record);
  std::string text = escape_controls(file) + " is valid.";
  for (const auto& note : loaded.policy->notes) text += "\nNote: " + note;
  return {text, {{"valid", true}, {"profiles", loaded.profiles}, {"notes", loaded.policy->notes}}};
}

Reply import_settings(const std::string& file) {
  const std::string home = Locations::from_environment().home;
  const auto [profile, left_out] =
      claude_code::import_sandbox_settings(normalize(absolute(file, current_directory(), home)), home);
  return {profile, {{"profile", profile}, {"left_out", left_out}}};
}

Reply show_status_line() {
  const std::string id = text_of(parse_json(read_all(STDIN_FILENO)), "session_id");
  // The client first draws the line while the hook that starts the session is still running.
  for (int tries = 0; tries < 30; ++tries) {
    try {
      return show_status(choose_session(Locations::from_environment().state, id), StatusForm::OneLine);
    } catch (const Error&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  return {"cordon: OFF"};
}

Reply attach_agent(const Agent& agent, const Strings& accepted, bool may_ask) {
  const std::string next = setup_of(agent).attach();
  Reply reply{fmt::format("Cordon is attached to {}. {}", *agent.traits().title, next), {{"attached", true}}};
  if (const Strings gaps = describe_gaps(agent); !gaps.empty()) {
    reply.text += "\n\nWhat remains open:\n  - " + join(gaps, "\n  - ");
    reply.json["gaps"] = gaps;
  }
  const std::vector<SetupOffer> offers = setup_of(agent).offers();
  for (const SetupOffer& offer : offers) {
    if (std::count(accepted.begin(), accepted.end(), offer.option) > 0 || (may_ask && human_agrees(offer.text))) {
      reply.text += "\n" + offer.accept();
    } else {
      reply.text += fmt::format("\n{}: cordon setup {} --{}", offer.text, *agent.traits().name, offer.option);
      reply.json["offers"].push_back(offer.option);
    }
  }
  for (const auto& option : accepted) {
    if (std::any_of(offers.begin(), offers.end(), [&](const SetupOffer& offer) { return offer.option == option; }))
      continue;
    reply.text +=
        option == "import"
            ? "\nThere is nothing to import: no settings of yours or this project's switch Claude Code's own sandbox "
              "on."
            : "\nThe status line was left as it is. A script of your own can show Cordon's with: cordon status --line";
  }
  return reply;
}

Reply detach_agent(const Agent& agent) {
  setup_of(agent).detach();
  return {fmt::format("Cordon is detached from {}. New sessions run without it.", *agent.traits().title),
          {{"attached", false}}};
}

Reply manage_agent(const Agent& agent, bool remove) {
  const AgentTraits traits = agent.traits();
  const std::string file = agent.managed_file();
  if (file.empty())
    reject("Cordon cannot attach to {} for every user; --managed is for claude-code and codex", *traits.title);
  if (geteuid() != 0)
    reject("only root can change {}; run: sudo cordon setup {} --managed{}", file, *traits.name,
           remove ? " --remove" : "");
  if (remove) {
    setup_of(agent).detach_managed();
    return {fmt::format("Cordon is out of {}'s system-wide settings. A user's own set-up stays.", *traits.title),
            {{"attached", false}, {"managed", true}}};
  }
  for (const std::string& program : {sibling_program("cordon"), sibling_program("cordon-hook")}) {
    std::string why = why_not_roots_alone(program);
    for (std::string at = program; why.empty() && at != "/"; at = parent_of(at)) {
      if ((examine(at).st_mode & S_IXOTH) == 0) why = "other users cannot reach " + escape_controls(at);
    }
    if (!why.empty())
      reject(
          "nothing was changed: every user's agent would run this installation, and {}. Install Cordon for the whole "
          "machine, as under /usr/local",
          why);
  }
  const std::string next = setup_of(agent).attach_managed();
  return {fmt::format("Cordon is attached to {} for every user, through {}. {}", *traits.title, file, next),
          {{"attached", true}, {"managed", true}, {"file", file}}};
}

int answer_moved_refs(const SessionDir& session, const std::string& file) {
  MovedRefsQuestion question;
  read_json(parse_json(read_file(file, 64 * kMaxDocument).value_or("")), question);
  const PolicyPtr policy = load_policy(session.state(), session.load()).policy;
  return write_all(STDOUT_FILENO, to_text(json_of(risky_refs(*policy, question)))) ? 0 : 1;
}

}  // namespace cordon
