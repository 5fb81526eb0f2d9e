#include "hooks/rewriting/rewriting_agent.hpp"

#include <algorithm>

#include "hooks/pipeline.hpp"
#include "hooks/shell_start.hpp"
#include "hooks/slash_verbs.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "sandbox/call.hpp"

namespace cordon {
namespace {

/// In `gemini -p`, what hooks added at the session's start comes before the human's words.
std::string typed_part(const std::string& prompt) {
  constexpr std::string_view kEnd = "</hook_context>";
  const size_t end = prompt.starts_with("<hook_context>") ? prompt.find(kEnd) : std::string::npos;
  return end == std::string::npos ? prompt : prompt.substr(end + kEnd.size());
}

std::optional<TypedVerb> verb_at_start(const Json& event) {
  // A prompt that the model wrote for a subagent carries that agent's id.
  if (event.contains("agent_id")) return std::nullopt;
  const std::string typed = typed_part(text_of(event, "prompt"));
  const std::string_view line = trim(typed).substr(0, trim(typed).find('\n'));
  for (const std::string_view start : {"/cordon:", "/cordon ", "cordon:"}) {
    if (!line.starts_with(start)) continue;
    const std::string_view rest = trim(line.substr(start.size()));
    const std::string verb(rest.substr(0, rest.find(' ')));
    const Strings known = verb_names();
    // A pasted message of Cordon's starts like that too.
    if (start == "cordon:" && std::count(known.begin(), known.end(), verb) == 0) break;
    const std::string_view further = verb == "exec" ? "" : trim(typed).substr(line.size());
    return TypedVerb{
        verb, fmt::format("{}{}{}", trim(rest.substr(verb.size())), verb == "diff" ? " --color never" : "", further)};
  }
  return std::nullopt;
}

}  // namespace

std::string directory_from(const char* variable, const std::string& usual) {
  const std::string value = environment_value(variable);
  return value.starts_with('/') ? value : usual;
}

Step RewritingAgent::step_of(const Json& event) const {
  const std::string name = text_of(event, "hook_event_name");
  if (name == "SessionStart") return Step::Start;
  if (is_one_of(name, {"UserPromptSubmit", "BeforeAgent"})) return verb_at_start(event) ? Step::Command : Step::Prompt;
  if (is_one_of(name, {"PreToolUse", "BeforeTool"})) return Step::BeforeTool;
  return is_one_of(name, {"PostToolUse", "AfterTool"}) ? Step::AfterTool : Step::Own;
}

std::string RewritingAgent::message_in(const Json& event) const { return typed_part(text_of(event, "prompt")); }

TypedVerb RewritingAgent::verb_in(const Json& event) const { return verb_at_start(event).value(); }

ToolUse RewritingAgent::parse(Visit& visit) const {
  ToolUseBuilder builder(visit.event(), visit.places().home);
  ToolUse use = describe(visit.event(), builder).done();
  for (ToolCall& call : use.calls) {
    // Gemini gives calls no id, and runs several at once.
    if (call.kind == ToolKind::Shell)
      call.id += std::to_string(name_hash(unwrap(visit.session(), text_of(use.input, "command"))));
  }
  return use;
}

ToolUse RewritingAgent::tool_use_in(Visit& visit) const { return parse(visit); }

ToolResult RewritingAgent::tool_result_in(Visit& visit) const {
  const Json& event = visit.event();
  const Json& response = member(event, "tool_response");
  const ToolUse use = parse(visit);
  ToolResult result;
  for (const ToolCall& call : use.calls) {
    result.call_ids.push_back(call.id);
    if (call.kind != ToolKind::Shell) continue;
    const std::string output = response.is_string() ? response.get<std::string>() : text_of(response, "llmContent");
    const bool failed = member(event, "failed") == true || !member(response, "error").is_null();
    // A wrapper that could not start, or could not reach its session, has said so.
    const bool wrapper_spoke = contains(output, "cordon: ") || contains(output, "cordon-hook");
    result.shell = {.command = unwrap(visit.session(), text_of(use.input, "command")),
                    .output = output,
                    .completed = !failed && !wrapper_spoke && member(use.input, "is_background") != true};
  }
  return result;
}

Json RewritingAgent::format(const Json& event, const HookOutcome& outcome) const {
  const Step step = step_of(event);
  if (step == Step::Command) return {{"decision", "deny"}, {"reason", outcome.reply}};
  Json answer;
  Json specific;
  if (outcome.decision != Decision::Allow && step != Step::Start)
    answer = {{"decision", "deny"}, {"reason", "cordon: " + outcome.reason}};
  if (!outcome.for_user.empty()) answer["systemMessage"] = signed_lines(outcome.for_user);
  if (!outcome.for_model.empty()) specific["additionalContext"] = join(outcome.for_model, "\n");
  if (!outcome.input.is_null()) specific["tool_input"] = outcome.input;
  if (specific.is_null()) return answer;
  specific["hookEventName"] = text_of(event, "hook_event_name");
  answer["hookSpecificOutput"] = std::move(specific);
  return answer;
}

/// These agents start a hook through a shell.
int RewritingAgent::client_above(int started_by) const {
  int pid = started_by;
  while (is_one_of(name_of(process_program(pid)), {"sh", "bash", "dash", "zsh", "fish", "cordon-hook"})) {
    const Strings arguments = process_arguments(pid);
    const bool runs_a_line = arguments.size() > 2 && wildcard_match("-*c", arguments[1]);
    if (!runs_a_line && name_of(process_program(pid)) != "cordon-hook") break;
    pid = process_info(pid).value_or(ProcessInfo{}).parent;
  }
  return pid;
}

void RewritingAgent::add_rules(SessionState& record, const Json& /*event*/, int /*client*/) const {
  const std::string title = *traits().title;
  const AgentLayout files = layout(record.home);
  const std::string why = title + "'s settings can switch Cordon off";
  record.add_rule({Effect::Hide, files.directory, title + "'s login and settings"});
  record.add_rule(lock_for_agent(files.directory, why));
  for (const auto& name : *files.project_files) record.add_rule(lock_for_agent(join_path(record.project, name), why));
  for (const auto& name : *files.readable)
    record.add_rule({Effect::Read, absolute(name, *files.directory, record.home), title + "'s skills and helpers"});
  for (const auto& name : *files.settings)
    record.add_host_settings(name.starts_with("./") ? record.project : *files.directory,
                             name.substr(name.starts_with("./") ? 2 : 0));
  record.unconfined = {title + " itself, its other extensions, and its MCP servers"};
}

std::string RewritingAgent::wrap(const SessionDir& session, const std::string& command) const {
  // Gemini balks at a path that it has seen in a command's output, and none spells the session like this.
  return shell_join({sibling_program("cordon-hook"), "shell", *traits().name, session.state() + "//" + session.id(),
                     "--", encode_command(command)});
}

/// A model that is shown the wrapper starts to write it itself.
std::string RewritingAgent::unwrap(const SessionDir& session, const std::string& command) const {
  const Strings words = shell_split(command).value_or(Strings{});
  const std::string inner = words.empty() ? "" : decode_command(words.back());
  return !words.empty() && wrap(session, inner) == command ? inner : command;
}

Variables RewritingAgent::loaded_outside(const Json& event, const std::string& home) const {
  const AgentLayout files = layout(home);
  std::string directory = text_of(event, "cwd");
  for (const char* key : {"workdir", "dir_path"}) {
    if (const std::string chosen = text_of(member(event, "tool_input"), key); !chosen.empty())
      directory = absolute(chosen, directory, home);
  }
  return loaded_before_wrapper(files.uses_login_shell ? environment_value("SHELL") : "bash",
                               files.runs_profile ? ShellKind::Login : ShellKind::Plain, directory, home);
}

/// Whatever the command is, it goes inside, also one that looks like the wrapper.
void RewritingAgent::confine_shell(Visit& visit, ToolUse& use, HookOutcome& /*outcome*/) const {
  const std::string command = text_of(use.input, "command");
  if (command.empty()) fail("cannot confine this call: it has no command");
  use.input["command"] = wrap(visit.session(), unwrap(visit.session(), command));
}

int RewritingAgent::run_shell(const Strings& words, const Strings& command) const {
  if (words.size() != 1 || command.size() != 1) reject("the command was not run: its wrapper is damaged");
  const std::string script = decode_command(command[0]);
  const std::string usual = environment_value("SHELL");
  const bool zsh = name_of(usual) == "zsh" && layout("").uses_login_shell;
  const auto make_command = [&](const CallContext& context) {
    const std::string prelude = context.shell_prelude.empty() ? "" : ". " + shell_quote(context.shell_prelude) + "; ";
    return Strings{zsh ? usual : "bash", "-c", prelude + script};
  };
  return run_call({normalize(parent_of(words[0])), name_of(words[0])}, {.label = script, .make_command = make_command});
}

}  // namespace cordon
