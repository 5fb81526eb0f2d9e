#include "hooks/others/events.hpp"

#include <fcntl.h>

#include "hooks/others/visit.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "sandbox/launch.hpp"

namespace cordon::others {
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

/// In `gemini -p`, what hooks added at the session's start comes before the human's words.
std::string typed_part(const std::string& prompt) {
  constexpr std::string_view kEnd = "</hook_context>";
  const size_t end = prompt.starts_with("<hook_context>") ? prompt.find(kEnd) : std::string::npos;
  return end == std::string::npos ? prompt : prompt.substr(end + kEnd.size());
}

std::string output_in(const Json& event) {
  const Json& response = member(event, "tool_response");
  return response.is_string() ? response.get<std::string>() : text_of(response, "llmContent");
}

Json blocked(const Host& host, const std::string& reason) {
  return {{"decision", host.name == "codex" ? "block" : "deny"}, {"reason", reason}};
}

}  // namespace

// The shims for OpenCode and pi speak Gemini's format, with Codex's names for the events.
Json answer(const Host& host, const Json& event, int started_by) {
  const std::string name = text_of(event, "hook_event_name");
  const bool is_prompt = is_one_of(name, {"UserPromptSubmit", "BeforeAgent"});
  const std::string typed = typed_part(text_of(event, "prompt"));
  if (is_confined()) {
    const bool command = is_prompt && (trim(typed).starts_with("/cordon") || trim(typed).starts_with("cordon:"));
    return command ? blocked(host, kAlreadyConfined) : Json();
  }
  // In Codex, a tool event's directory is the model's choice.
  const bool chosen_by_human = host.name != "codex" || name == "SessionStart";
  Visit visit(host, text_of(event, "session_id"), chosen_by_human ? text_of(event, "cwd") : "", started_by);
  Json result = Json::object();
  Json specific = Json::object();
  std::string context;
  if (name == "SessionStart") {
    context = visit.start();
  } else if (is_prompt) {
    // A prompt that the model wrote for a subagent carries that agent's id.
    const auto reply = event.contains("agent_id") ? std::nullopt : visit.run_command(typed);
    if (reply) return blocked(host, *reply);
    context = visit.for_model();
  } else if (is_one_of(name, {"PreToolUse", "BeforeTool"})) {
    const bool codex_shell = host.name == "codex" && member(event, "tool_name") == "Bash";
    try {
      if (codex_shell) refuse_chosen_shell(event);
      const Json input = visit.before(visit.describe(event));
      if (input != member(event, "tool_input"))
        specific = host.name == "codex" ? Json{{"permissionDecision", "allow"}, {"updatedInput", input}}
                                        : Json{{"tool_input", input}};
    } catch (const Error& error) {
      const std::string reason = std::string("cordon: ") + error.what();
      if (host.name != "codex") return blocked(host, reason);
      specific = {{"permissionDecision", "deny"}, {"permissionDecisionReason", reason}};
    }
    specific["hookEventName"] = name;
    return specific.size() == 1 ? Json() : Json{{"hookSpecificOutput", specific}};
  } else if (is_one_of(name, {"PostToolUse", "AfterTool"})) {
    const std::string withheld = visit.after(event, output_in(event));
    if (!withheld.empty()) result = blocked(host, "cordon: " + withheld);
    context = visit.for_model();
  }
  if (!context.empty()) result["hookSpecificOutput"] = {{"hookEventName", name}, {"additionalContext", context}};
  if (const std::string message = visit.for_user(); !message.empty()) result["systemMessage"] = message;
  return result.empty() ? Json() : result;
}

}  // namespace cordon::others
