#include <fcntl.h>

#include "hooks/agents.hpp"
#include "hooks/codex/requirements.hpp"
#include "hooks/rewriting/rewriting_agent.hpp"
#include "hooks/visit.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"

namespace cordon::codex {
namespace {

/// Codex lets the model name the shell that reads the wrapper, and tells no hook. Its transcript has the whole call.
void refuse_chosen_shell(const Json& event) {
  const Fd transcript(open(text_of(event, "transcript_path").c_str(), O_RDONLY | O_CLOEXEC));
  if (!transcript) return;
  lseek(transcript.get(), std::max<off_t>(lseek(transcript.get(), 0, SEEK_END) - 4 * kMaxDocument, 0), SEEK_SET);
  for (const auto& line : split(read_all(transcript.get()), '\n')) {
    if (!contains(line, text_of(event, "tool_use_id"))) continue;
    const std::string shell = text_of(parse_json(text_of(member(parse_json(line), "payload"), "arguments")), "shell");
    const bool usual = is_one_of(name_of(shell), {"bash", "zsh", "sh"}) && contains(shell, "/") &&
                       is_one_of(parent_of(shell), {"/bin", "/usr/bin"});
    if (!shell.empty() && !usual)
      fail("refused to use the shell {}, which would run outside the sandbox. Leave out `shell`",
           escape_controls(shell));
  }
}

class Codex : public RewritingAgent {
 public:
  AgentTraits traits() const override {
    return {.name = "codex",
            .title = "Codex",
            .command = "codex",
            .verb_prefix = "cordon:",
            .can_ask = false,
            .blocks_on_failure = false,
            .reports_every_start = false,
            .serves_several_projects = true,
            .hears_before_tools = false};
  }

  Strings gaps() const override {
    return {
        "the model can name the shell that reads the wrapper, outside; Cordon can refuse that only by the transcript",
        "it runs without hooks until you trust them, and `codex exec` does so in silence",
        "its web search runs at the provider, where Cordon does not see it", kRewriteGap, kSwapGap};
  }

  std::string managed_file() const override { return kRequirementsFile; }

  AgentLayout layout(const std::string& home) const override {
    return {.directory = directory_from("CODEX_HOME", home + "/.codex"),
            .readable = Strings{"skills", "tmp", "AGENTS.md"},
            .project_files = Strings{".codex"},
            .settings = Strings{"config.toml", "hooks.json", "./.codex/config.toml", "./.codex/hooks.json"},
            .runs_profile = true,
            .uses_login_shell = true};
  }

  ToolUse tool_use_in(Visit& visit) const override {
    if (member(visit.event(), "tool_name") == "Bash") refuse_chosen_shell(visit.event());
    return RewritingAgent::tool_use_in(visit);
  }

  Json format(const Json& event, const HookOutcome& outcome) const override {
    if (step_of(event) != Step::BeforeTool) {
      Json answer = RewritingAgent::format(event, outcome);
      if (answer.contains("decision")) answer["decision"] = "block";
      return answer;
    }
    Json specific{{"hookEventName", text_of(event, "hook_event_name")}};
    if (outcome.decision != Decision::Allow) {
      specific.update({{"permissionDecision", "deny"}, {"permissionDecisionReason", "cordon: " + outcome.reason}});
    } else if (!outcome.input.is_null()) {
      specific.update({{"permissionDecision", "allow"}, {"updatedInput", outcome.input}});
    }
    return specific.size() == 1 ? Json() : Json{{"hookSpecificOutput", specific}};
  }

  /// A tool event's directory is the model's choice.
  std::string project_in(const Json& event) const override {
    return step_of(event) == Step::Start ? text_of(event, "cwd") : "";
  }

  void amend_greeting(const Json& /*event*/, const SessionState& /*record*/, HookOutcome& outcome) const override {
    outcome.for_user.emplace_back(
        "this session is confined. Type Cordon's commands without their slash, as in cordon:status");
    outcome.for_model.back() += " In Codex the user leaves out the slash.";
  }

 protected:
  /// Codex's rule for the wrapper matches only plain quoted words.
  std::string encode_command(std::string command) const override {
    replace_all(command, "%", "%25");
    replace_all(command, "'", "%27");
    return command;
  }

  std::string decode_command(std::string word) const override { return percent_decoded(word); }

  ToolUseBuilder& describe(const Json& /*event*/, ToolUseBuilder& call) const override {
    const std::string tool = call.tool();
    const size_t second = tool.find("__", std::strlen("mcp__"));
    if (tool == "Bash") return call.add(ToolKind::Shell, "");
    if (tool == "apply_patch") return call.patch("command");
    if (tool == "view_image") return call.path(ToolKind::Read, "path");
    if (tool.starts_with("mcp__") && second != std::string::npos)
      return call.mcp(tool.substr(5, second - 5), tool.substr(second + 2));
    if (contains(tool, "mcp_resource")) return call.mcp("resources", tool);
    // Codex puts a namespace before some names, with nothing between.
    const std::string name = tool.starts_with("multi_agent_v1")  ? tool.substr(14)
                             : tool.starts_with("collaboration") ? tool.substr(13)
                                                                 : tool;
    const bool known =
        name.ends_with("_agent") || name.ends_with("_agents") || name.ends_with("_goal") ||
        is_one_of(name, {"update_plan", "request_user_input", "send_input", "send_message", "followup_task", "wait",
                         "tool_search", "clocksleep", "clockcurr_time", "get_context_remaining", "new_context"});
    return known ? call.harmless() : call.unknown();
  }
};

}  // namespace

const Agent& agent() {
  static const Codex kAgent;
  return kAgent;
}

}  // namespace cordon::codex
