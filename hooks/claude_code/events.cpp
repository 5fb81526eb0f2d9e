#include "hooks/claude_code/events.hpp"

#include <algorithm>

#include "hooks/claude_code/rules.hpp"
#include "hooks/claude_code/shell.hpp"
#include "hooks/claude_code/tools.hpp"
#include "hooks/gate.hpp"
#include "hooks/staging.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "sandbox/launch.hpp"
#include "session/claude_settings.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"

namespace cordon::claude_code {
namespace {

constexpr std::string_view kCommandPrefix = "cordon:";

std::string signed_lines(const Strings& lines) {
  Strings result;
  for (const auto& line : lines)
    result.push_back(line.starts_with(' ') || line.starts_with("cordon: ") ? line : "cordon: " + line);
  return join(result, "\n");
}

class Event {
 public:
  explicit Event(const Json& event)
      : event_(event), name_(text_of(event_, "hook_event_name")), id_(text_of(event_, "session_id")) {}

  Json answer() {
    if (is_confined()) return answer_inside();
    try {
      places_ = Locations::from_environment();
      conversation_ = load_conversation(places_.state, id_).value_or(Conversation{});
      dispatch();
    } catch (const std::exception& error) {
      on_failure(error.what());
    }
    if (!for_user_.empty()) answer_["systemMessage"] = signed_lines(for_user_);
    if (!for_model_.empty()) specific()["additionalContext"] = join(for_model_, "\n");
    return answer_;
  }

 private:
  /// The kernel confines every tool already, and keeps the session out of reach.
  Json answer_inside() {
    if (name_ == "UserPromptExpansion" && is_own_command()) block_prompt(std::string("cordon: ") + kAlreadyConfined);
    if (name_.starts_with("Cordon")) tell_module({"allow", kAlreadyConfined});
    return answer_;
  }

  void dispatch() {
    if (name_ == "SessionStart") return start_session();
    if (name_ == "PreToolUse") return before_tool();
    if (is_one_of(name_, {"PostToolUse", "PostToolUseFailure"})) return after_tool();
    if (name_ == "UserPromptExpansion") return expand_command();
    if (name_ == "UserPromptSubmit") return submit_prompt();
    if (name_ == "DirectoryAdded") return add_directory();
    // The rest come from the plugin's module.
    if (name_ == "CordonCommand") return answer_command();
    if (name_ == "CordonPeek") return peek();
    if (is_one_of(name_, {"CordonBeforeRun", "CordonAfterRun"})) {
      return tell_module(recheck_call(session(), text_of(event_, "tool_use_id"),
                                      name_ == "CordonBeforeRun" ? Moment::BeforeRun : Moment::AfterRun));
    }
    if (is_one_of(name_, {"CordonFill", "CordonWriteBack"})) {
      ToolCall call = describe_tool(event_, places_.home);
      if (unstage(session(), call)) (name_ == "CordonFill" ? fill_stage : write_stage_back)(session(), call);
      tell_module({"allow"});
    }
  }

  void peek() {
    const SessionDir current = session();
    ToolCall call = describe_tool(event_, places_.home);
    call.can_stage = member(event_, "can_stage") == true;
    if (call.can_stage) unstage(current, call);
    const Ruling ruling = judge_call(current, call, true);
    tell_module(ruling);
    if (!ruling.needs_stage) return;
    fill_stage(current, call);
    answer_["path"] = call.target;
    answer_["copy"] = staged_path(current, call.target);
  }

  void on_failure(const std::string& cause) {
    if (name_ == "PreToolUse") return decide("deny", cause);
    if (name_ == "UserPromptExpansion") return is_own_command() ? block_prompt("cordon: " + cause) : void();
    if (name_.starts_with("Cordon")) return tell_module({"deny", cause});
    for_user_.push_back(name_ == "SessionStart" ? cause + "\nEvery tool call is refused until that is fixed." : cause);
  }

  Json& specific() {
    answer_["hookSpecificOutput"]["hookEventName"] = name_;
    return answer_["hookSpecificOutput"];
  }

  void decide(const std::string& decision, const std::string& reason) {
    specific()["permissionDecision"] = decision;
    specific()["permissionDecisionReason"] = "cordon: " + reason;
  }

  void block_prompt(const std::string& text) {
    answer_["decision"] = "block";
    answer_["reason"] = text;
    specific()["suppressOriginalPrompt"] = true;
  }

  void tell_module(const Ruling& ruling) {
    answer_ = {{"allowed", ruling.decision == "allow"}, {"text", "cordon: " + ruling.text}};
  }

  SessionDir join_session() {
    const std::string chosen = environment_value("CLAUDE_PROJECT_DIR");
    // An event's cwd follows the model's `cd`, so only the first one can stand in for the project.
    const std::string project = chosen.empty() && name_ == "SessionStart" ? text_of(event_, "cwd") : chosen;
    if (project.empty()) fail("this conversation has no sandbox, because its start was not seen; restart Claude Code");
    const int client = getppid();

    const Arrival arrival{"claude-code",
                          id_,
                          project,
                          Owner::of(client),
                          [&] { return parent_of_fork(places_.state, resolve(project).path, client); },
                          [&](SessionState& record) { furnish(record, event_, client); }};
    SessionDir joined = join_or_start(places_, arrival, conversation_);
    conversation_.session = joined.id();
    return joined;
  }

  /// An unknown conversation gets a sandbox like any other.
  SessionDir session() {
    if (conversation_.session.empty()) return join_session();
    SessionDir known(places_.state, conversation_.session);
    return known.exists() ? known : join_session();
  }

  void deliver_notices(const SessionDir& session) {
    for (auto& line : split(take_notices(session, Audience::User), '\n')) for_user_.push_back(std::move(line));
    if (const Strings lines = split(take_notices(session, Audience::Model), '\n'); !lines.empty())
      for_model_.push_back(signed_lines(lines));
  }

  void start_session() {
    // Before anything that can fail: from here on a shell command is confined or does not run.
    const std::string env_file = environment_value("CLAUDE_ENV_FILE");
    if (env_file.starts_with('/')) {
      arm(env_file, wrapper_line(places_.state, id_));
      conversation_.host_data = {{"env_file", env_file}};
      save_conversation(places_.state, id_, conversation_);
    }
    const SessionDir joined = join_session();
    const Json status = SupervisorLink::open(joined).ask("greet").body;
    const SessionState record = joined.load();
    for_model_.push_back(briefing(record));
    if (member(event_, "source") == "compact") return;

    for_user_ = status.at("warnings").get<Strings>();
    if (is_one_of(text_of(event_, "source"), {"fork", "resume"})) {
      for_user_.push_back(
          fmt::format("going on with the profile {} and {} grant(s)", record.profile_text(), record.grants.size()));
    }
    if (record.backend == "landlock") {
      std::string limits =
          "this system forbids user namespaces, so only Landlock confines commands (`cordon doctor` has the fix):";
      for (const Json& gap : status.at("gaps")) limits += "\n  - " + text_of(gap, "text");
      for_user_.push_back(limits);
    }
    if (!text_of(status, "obstacle").empty()) for_user_.push_back(text_of(status, "obstacle"));
    if (const auto file = ClaudeSettings(record.home, record.project).file_that_enables("/sandbox/enabled")) {
      for_user_.push_back(
          "commands cannot start inside Claude Code's own sandbox; switch it off with /sandbox, or in " + *file);
    }
  }

  void before_tool() {
    ToolCall call = describe_tool(event_, places_.home);
    const SessionDir current = session();
    unstage(current, call);
    if (const std::string scratchpad = text_of(event_, "scratchpad_dir");
        !scratchpad.empty() && member(conversation_.host_data, "scratchpad") != scratchpad) {
      conversation_.host_data["scratchpad"] = scratchpad;
      join_session();
    }
    const Ruling ruling = judge_call(current, call);
    // "allow" skips the user's own prompt, so an allowed call gets no decision unless the profile approves it.
    if (ruling.decision != "allow") decide(ruling.decision == "ask" ? "ask" : "deny", ruling.text);
    if (ruling.approved && member(event_, "permission_mode") != "plan") decide("allow", "it is confined");
    if (call.kind == "shell" && ruling.decision != "deny") gate_shell();
    deliver_notices(current);
  }

  void gate_shell() {
    const std::string line = wrapper_line(places_.state, id_);
    const std::string env_file = text_of(conversation_.host_data, "env_file");
    if (!env_file.empty()) return arm(env_file, line);
    Json input = member(event_, "tool_input");
    input["command"] = line + "\n" + text_of(input, "command");
    specific()["updatedInput"] = std::move(input);
    decide("ask",
           "the usual wrapper is not in place in this conversation, so this command was rewritten to run in the "
           "sandbox, and your permission rules cannot match it. Restart Claude Code to get rid of this prompt");
  }

  void after_tool() {
    const SessionDir current = session();
    const Ruling ruling = recheck_call(current, text_of(event_, "tool_use_id"), Moment::Finished);
    const auto tell_both = [&](const std::string& text) {
      for_user_.push_back(text);
      for_model_.push_back("cordon: " + text);
    };
    if (ruling.decision == "deny") tell_both(ruling.text);
    if (member(event_, "tool_name") == "Bash") {
      const Json& response = member(event_, "tool_response");
      const std::string output =
          text_of(response, "stdout") + "\n" + text_of(response, "stderr") + "\n" + text_of(event_, "error");
      const std::string why =
          explain_output(current, output, text_of(member(event_, "tool_input"), "command"), text_of(event_, "cwd"));
      if (!why.empty()) for_model_.push_back(for_user_.emplace_back(why.substr(1)));
    }
    const bool finished = name_ == "PostToolUse" && member(event_, "tool_name") == "Bash" &&
                          member(member(event_, "tool_response"), "backgroundTaskId").is_null();
    if (ruling.ran_unconfined && finished) {
      conversation_.host_data = Json::object();
      save_conversation(places_.state, id_, conversation_);
      journal(current, "unconfined", {{"command", text_of(member(event_, "tool_input"), "command")}});
      tell_both(
          "that command did not go through the sandbox: Claude Code ignored the wrapper. Commands are rewritten from "
          "now on; please report this");
    }
    deliver_notices(current);
  }

  bool is_own_command() const { return text_of(event_, "command_name").starts_with(kCommandPrefix); }

  /// The model can fire UserPromptSubmit with any text, but not this event for a command that only users may invoke.
  void expand_command() {
    if (!is_own_command()) return;
    if (member(event_, "command_source") != "plugin" || event_.contains("agent_id")) {
      return block_prompt("cordon: nothing was changed: this command does not come from Cordon's plugin");
    }
    block_prompt(run_verb(session(), text_of(event_, "command_name").substr(kCommandPrefix.size()),
                          text_of(event_, "command_args")));
  }

  void answer_command() {
    answer_ = {{"allowed", true}, {"text", run_verb(session(), text_of(event_, "verb"), text_of(event_, "arguments"))}};
  }

  void submit_prompt() {
    const std::string prompt = text_of(event_, "prompt");
    for (const auto& verb : verb_names()) {
      if (is_one_of(verb, {"status", "why", "log", "diff", "learn", "dashboard"}) ||
          !contains(prompt, "/cordon:" + verb))
        continue;
      for_user_.push_back(fmt::format(
          "nothing was granted or changed: /cordon:{} counts only when you type it at the very start of a message",
          verb));
      for_model_.emplace_back("cordon: the /cordon: command in this message was not run, and the sandbox is unchanged");
      break;
    }
    deliver_notices(session());
  }

  void add_directory() {
    if (member(event_, "source") != "slash_command") return;
    session().update([&](SessionState& record) { add_root(record, text_of(event_, "directory")); });
  }

  const Json& event_;
  std::string name_;
  std::string id_;
  Locations places_;
  Conversation conversation_;

  Json answer_;
  Strings for_user_;
  Strings for_model_;
};

}  // namespace

Json answer(const Json& event) { return Event(event).answer(); }

}  // namespace cordon::claude_code
