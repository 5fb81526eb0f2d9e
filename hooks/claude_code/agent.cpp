#include "hooks/agents.hpp"
#include "hooks/claude_code/rules.hpp"
#include "hooks/claude_code/settings.hpp"
#include "hooks/claude_code/shell.hpp"
#include "hooks/claude_code/tools.hpp"
#include "hooks/pipeline.hpp"
#include "hooks/staging.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "session/link.hpp"

namespace cordon::claude_code {
namespace {

constexpr std::string_view kCommandPrefix = "cordon:";

std::string name_of_event(const Json& event) { return text_of(event, "hook_event_name"); }

/// These events come from the plugin's module, register.js.
bool is_from_module(const Json& event) { return name_of_event(event).starts_with("Cordon"); }

/// The module rewrites the result of an edit to a staged copy. The client then drops what hooks have added for the
/// model, so the module fetches that itself.
bool is_edit(const Json& event) { return is_one_of(text_of(event, "tool_name"), {"Edit", "NotebookEdit", "Write"}); }

void peek(Visit& visit, HookOutcome& outcome) {
  const SessionDir& session = visit.session();
  ToolCall call = describe_tool(visit.event(), visit.places().home);
  call.can_ask = true;
  call.can_stage = member(visit.event(), "can_stage") == true;
  if (call.can_stage) unstage(session, call);
  const ToolVerdict verdict = SupervisorLink::open(session).ask(JudgeTool{.call = call, .peek = true});
  outcome.decision = verdict.decision;
  outcome.reason = verdict.text;
  if (!verdict.needs_stage) return;
  fill_stage(session, call);
  outcome.own = {{"path", call.target}, {"copy", staged_path(session, call.target)}};
}

class ClaudeCode : public Agent {
 public:
  AgentTraits traits() const override {
    return {.name = "claude-code",
            .title = "Claude Code",
            .command = "claude",
            .verb_prefix = "/cordon:",
            .can_ask = true,
            .blocks_on_failure = true,
            .reports_every_start = true,
            .serves_several_projects = false,
            .hears_before_tools = true};
  }

  Strings gaps() const override { return {}; }

  std::string managed_file() const override {
    const Strings directories = ClaudeSettings::managed_directories();
    const bool on_a_mac = exists(parent_of(directories.back()));
    return (on_a_mac ? directories.back() : directories.front()) + "/managed-settings.d/50-cordon.json";
  }

  /// Managed hooks run ahead of the module, which may send these tools to a copy of their file.
  bool is_for_plugin(const Json& event) const override {
    return step_of(event) == Step::BeforeTool && (is_edit(event) || text_of(event, "tool_name") == "Read");
  }

  Step step_of(const Json& event) const override {
    const std::string name = name_of_event(event);
    if (name == "SessionStart") return Step::Start;
    if (name == "UserPromptSubmit") return Step::Prompt;
    if (name == "PreToolUse") return Step::BeforeTool;
    if (is_one_of(name, {"PostToolUse", "PostToolUseFailure"})) return Step::AfterTool;
    const bool expands_ours =
        name == "UserPromptExpansion" && text_of(event, "command_name").starts_with(kCommandPrefix);
    return expands_ours || name == "CordonCommand" ? Step::Command : Step::Own;
  }

  std::string message_in(const Json& event) const override { return text_of(event, "prompt"); }

  /// The model can fire UserPromptSubmit with any text, but not these events for a command that only users may invoke.
  TypedVerb verb_in(const Json& event) const override {
    if (is_from_module(event)) return {text_of(event, "verb"), text_of(event, "arguments")};
    if (member(event, "command_source") != "plugin" || event.contains("agent_id"))
      fail("nothing was changed: this command does not come from Cordon's plugin");
    return {text_of(event, "command_name").substr(kCommandPrefix.size()), text_of(event, "command_args")};
  }

  ToolUse tool_use_in(Visit& visit) const override {
    ToolCall call = describe_tool(visit.event(), visit.places().home);
    const bool staged = unstage(visit.session(), call);
    const std::string scratchpad = text_of(visit.event(), "scratchpad_dir");
    if (!scratchpad.empty() && member(visit.memory(), "scratchpad") != scratchpad) {
      visit.memory()["scratchpad"] = scratchpad;
      visit.join();
    }
    return {{call}, member(visit.event(), "tool_input"), !(staged && is_edit(visit.event()))};
  }

  ToolResult tool_result_in(Visit& visit) const override {
    const Json& event = visit.event();
    ToolResult result{{text_of(event, "tool_use_id")}};
    if (is_edit(event)) {
      ToolCall call = describe_tool(event, visit.places().home);
      result.model_listens = !unstage(visit.session(), call);
    }
    if (member(event, "tool_name") != "Bash") return result;
    const Json& response = member(event, "tool_response");
    result.shell = {
        .command = text_of(member(event, "tool_input"), "command"),
        .output = text_of(response, "stdout") + "\n" + text_of(response, "stderr") + "\n" + text_of(event, "error"),
        .completed = name_of_event(event) == "PostToolUse" && member(response, "backgroundTaskId").is_null()};
    return result;
  }

  void handle_own_event(Visit& visit, HookOutcome& outcome) const override {
    const Json& event = visit.event();
    const std::string name = name_of_event(event);
    if (name == "DirectoryAdded" && member(event, "source") == "slash_command") {
      visit.session().update([&](SessionState& record) { add_root(record, text_of(event, "directory")); });
    } else if (name == "CordonNotices") {
      outcome.own = {{"notices", take_model_notices(visit.session())}};
    } else if (name == "CordonPeek") {
      peek(visit, outcome);
    } else if (is_one_of(name, {"CordonBeforeRun", "CordonAfterRun"})) {
      const Moment moment = name == "CordonBeforeRun" ? Moment::BeforeRun : Moment::AfterRun;
      outcome.reason = recheck_call(visit.session(), text_of(event, "tool_use_id"), moment).objection;
      if (!outcome.reason.empty()) outcome.decision = Decision::Deny;
    } else if (is_one_of(name, {"CordonFill", "CordonWriteBack"})) {
      ToolCall call = describe_tool(event, visit.places().home);
      if (unstage(visit.session(), call)) (name == "CordonFill" ? fill_stage : write_stage_back)(visit.session(), call);
    }
  }

  Json format(const Json& event, const HookOutcome& outcome) const override {
    const Step step = step_of(event);
    if (is_from_module(event)) {
      Json answer = outcome.own;
      answer["allowed"] = outcome.decision == Decision::Allow;
      answer["text"] = step == Step::Command ? outcome.reply : "cordon: " + outcome.reason;
      return answer;
    }
    Json answer;
    Json specific;
    if (step == Step::Command) {
      answer = {{"decision", "block"}, {"reason", outcome.reply}};
      specific["suppressOriginalPrompt"] = true;
    }
    // "allow" skips the user's own prompt, so an allowed call gets no decision unless the profile approves it.
    const bool allowed = outcome.decision == Decision::Allow;
    if (step == Step::BeforeTool && (!allowed || (outcome.approved && member(event, "permission_mode") != "plan"))) {
      specific["permissionDecision"] = word_for(outcome.decision);
      specific["permissionDecisionReason"] = "cordon: " + (allowed ? "it is confined" : outcome.reason);
    }
    if (!outcome.input.is_null()) specific["updatedInput"] = outcome.input;
    if (!outcome.for_model.empty()) specific["additionalContext"] = join(outcome.for_model, "\n");
    if (!outcome.for_user.empty()) answer["systemMessage"] = signed_lines(outcome.for_user);
    if (step == Step::Own && !allowed) answer["systemMessage"] = signed_lines({outcome.reason});
    if (specific.is_null()) return answer;
    specific["hookEventName"] = name_of_event(event);
    answer["hookSpecificOutput"] = std::move(specific);
    return answer;
  }

  std::string project_in(const Json& event) const override {
    const std::string chosen = environment_value("CLAUDE_PROJECT_DIR");
    // An event's cwd follows the model's `cd`, so only the first one can stand in for the project.
    return chosen.empty() && step_of(event) == Step::Start ? text_of(event, "cwd") : chosen;
  }

  int client_above(int started_by) const override { return started_by; }

  std::optional<Decisions> inheritance(const std::string& state, const std::string& project,
                                       int client) const override {
    return parent_of_fork(state, project, client);
  }

  void add_rules(SessionState& record, const Json& event, int client) const override {
    add_client_rules(record, event, client);
  }

  /// From here on a shell command is confined or does not run.
  void before_start(Visit& visit) const override {
    const std::string env_file = environment_value("CLAUDE_ENV_FILE");
    if (!env_file.starts_with('/')) return;
    arm(env_file, wrapper_line(visit.places().state, visit.conversation_id()));
    visit.memory() = {{"env_file", env_file}};
    visit.save_memory();
  }

  void amend_greeting(const Json& event, const SessionState& record, HookOutcome& outcome) const override {
    if (member(event, "source") == "compact") return outcome.for_user.clear();
    if (is_one_of(text_of(event, "source"), {"fork", "resume"}))
      outcome.opening =
          fmt::format("going on with the profile {} and {} grant(s)", record.profile_text(), record.grants.size());
    if (const auto file = ClaudeSettings(record.home, record.project).file_that_enables("/sandbox/enabled"))
      outcome.for_user.push_back(
          "commands cannot start inside Claude Code's own sandbox, which is on in " + *file +
          ". Switch it off with /sandbox, or keep its settings: cordon setup claude-code --import");
  }

  Variables loaded_outside(const Json& event, const std::string& home) const override {
    return loaded_before_line(text_of(event, "session_id"), text_of(event, "cwd"), home);
  }

  void confine_shell(Visit& visit, ToolUse& use, HookOutcome& outcome) const override {
    const std::string line = wrapper_line(visit.places().state, visit.conversation_id());
    if (const std::string env_file = text_of(visit.memory(), "env_file"); !env_file.empty()) return arm(env_file, line);
    use.input["command"] = line + "\n" + text_of(use.input, "command");
    outcome.decision = Decision::Ask;
    outcome.reason =
        "the usual wrapper is not in place in this conversation, so this command was rewritten to run in the "
        "sandbox, and your permission rules cannot match it. Restart Claude Code to get rid of this prompt";
  }

  std::string mend_bypass(Visit& visit) const override {
    visit.memory() = Json::object();
    visit.save_memory();
    return "Commands are rewritten from now on";
  }

  int run_shell(const Strings& words, const Strings& command) const override {
    if (words.size() != 2 || command.size() != 2) reject("the command was not run: its wrapper is damaged");
    return run_script(words[0], words[1], command[0], command[1]);
  }
};

}  // namespace

const Agent& agent() {
  static const ClaudeCode kAgent;
  return kAgent;
}

}  // namespace cordon::claude_code
