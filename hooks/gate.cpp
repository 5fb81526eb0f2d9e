#include "hooks/gate.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/process.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "session/start.hpp"

namespace cordon {
namespace {

Ruling ruling_of(const Json& answer) {
  return {text_of(answer, "decision"), text_of(answer, "text"), member(answer, "unconfined") == true,
          member(answer, "stage") == true, member(answer, "approved") == true};
}

void inherit(SessionState& record, const SessionState& parent) {
  record.profile = parent.profile;
  record.addons = parent.addons;
  record.grants = parent.grants;
  record.tainted_since = parent.tainted_since;
  record.taint_cause = parent.taint_cause;
  std::erase_if(record.grants, [](const Grant& grant) { return grant.once; });
}

}  // namespace

Ruling judge_call(const SessionDir& session, const ToolCall& call, bool peek) {
  const Json request{{"id", call.id},         {"tool", call.tool},           {"kind", call.kind},
                     {"target", call.target}, {"doubt", call.doubt},         {"own", call.own},
                     {"peek", peek},          {"can_stage", call.can_stage}, {"staged", call.staged},
                     {"brings", call.brings}, {"can_ask", call.can_ask}};
  return ruling_of(SupervisorLink::open(session).ask("tool", request).body);
}

Ruling recheck_call(const SessionDir& session, const std::string& id, Moment moment) {
  auto link = SupervisorLink::open_if_running(session);
  // With no supervisor there are no jobs either.
  if (!link) return {"allow"};
  return ruling_of(
      link->ask("recheck", {{"id", id}, {"has_run", moment != Moment::BeforeRun}, {"last", moment == Moment::Finished}})
          .body);
}

SessionDir join_or_start(const Locations& places, const Arrival& arrival, Conversation conversation) {
  if (conversation.session.empty()) {
    const auto of_client = session_of_client(places.state, arrival.client);
    conversation.session = of_client ? of_client->id() : arrival.conversation;
  }
  SessionDir session(places.state, conversation.session);
  const auto make = [&] {
    SessionState record = new_record(places, arrival.project, "");
    record.host = arrival.host;
    if (const auto parent = arrival.parent()) inherit(record, *parent);
    return record;
  };
  session.create(make, [](const SessionState&) { return true; });
  const SessionState record = session.update([&](SessionState& changed) {
    std::erase_if(changed.owners, [&](const Owner& owner) { return !owner.alive() || owner == arrival.client; });
    // With no owner left, nothing of the earlier run is alive, and the system may allow a stronger backend by now.
    if (changed.owners.empty() && changed.backend == "landlock" && !supervisor_of(session)) changed.backend.clear();
    if (changed.owners.empty()) note_network_settings(changed);
    changed.owners.push_back(arrival.client);
    lock_installation(changed);
    arrival.furnish(changed);
  });
  save_conversation(places.state, arrival.conversation, conversation);
  bind_client(places.state, arrival.client, session);
  journal(session, "start",
          {{"host", arrival.host},
           {"conversation", arrival.conversation},
           {"profile", record.profile},
           {"addons", record.addons}});
  return session;
}

std::string run_verb(const SessionDir& session, const std::string& verb, const std::string& arguments) {
  if (std::count(verb_names().begin(), verb_names().end(), verb) == 0) {
    reject("\"{}\" is not a verb; they are {}", escape_controls(verb), join(verb_names(), ", "));
  }
  // An apostrophe in a path is no reason to refuse it.
  const Strings words =
      verb == "exec" ? Strings{"--", arguments} : shell_split(arguments).value_or(split(arguments, ' '));
  Command command{{sibling_program("cordon"), verb, "--session", session.id(), "--from-host"},
                  current_environment(),
                  session.load().project};
  command.arguments.insert(command.arguments.end(), words.begin(), words.end());
  // A library path may lead into the project.
  std::erase_if(command.environment,
                [](const std::string& entry) { return entry.starts_with("LD_") || entry.starts_with("DYLD_"); });
  const Output output = capture(command);
  std::string text = output.text.substr(0, output.text.find_last_not_of('\n') + 1);
  if (verb != "exec") return text;
  Strings lines = split(text.substr(0, 30'000), '\n');
  std::transform(lines.begin(), lines.end(), lines.begin(), escape_controls);
  lines.push_back(fmt::format("[exit status {}]", output.status));
  return join(lines, "\n");
}

std::string briefing(const SessionState& record) {
  return fmt::format(
      "Cordon confines your tool calls in an OS sandbox (profile: {}).\n"
      "- Work in the project {} and in $TMPDIR. Other places are read-only, or hold your writes in a layer for the "
      "user to review. Secrets such as ~/.ssh are hidden, and only allowed hosts can be reached. Git hooks, and agent "
      "and editor settings, are protected.\n"
      "- When the sandbox hinders a call, a line from cordon says what was refused and how the user can allow it.\n"
      "- You cannot widen the sandbox, so do not look for a way round. Ask with Cordon's `request_access` tool, or ask "
      "the user to type the /cordon:allow command that the refusal names. Then try again.",
      record.profile_text(), escape_controls(record.project));
}

}  // namespace cordon
