// libFuzzer's entry for hook events, MCP messages, profiles, ceilings, typed commands and commands' output.

#include "fuzz/entry.hpp"
#include "hooks/agents.hpp"
#include "hooks/claude_code/shell.cpp"
#include "hooks/claude_code/tools.hpp"
#include "hooks/rewriting/rewriting_agent.hpp"
#include "hooks/slash_verbs.hpp"
#include "mcp/arguments.hpp"
#include "mcp/wire.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/ceiling.hpp"
#include "policy/duration.hpp"
#include "policy/judge.hpp"
#include "supervisor/error_output_parser.hpp"
#include "supervisor/system_log.hpp"
#include "supervisor/withheld.cpp"
#include "verbs/pasted.hpp"
#include "verbs/target.hpp"
#include "verbs/target_list.hpp"

namespace cordon {
namespace {

void check_call(const ToolCall& call) {
  if (call.kind <= ToolKind::Worktree) expect(call.target == normalize(call.target) && call.target.starts_with('/'));
}

void try_event(std::string_view data) {
  const Json event = parse_json(data);
  may_refuse([&] { check_call(claude_code::describe_tool(event, "/h")); });
  for (const Agent* agent : all_agents()) {
    const auto* rewriting = dynamic_cast<const RewritingAgent*>(agent);
    may_refuse([&] {
      if (agent->step_of(event) == Step::Command) agent->verb_in(event);
    });
    if (rewriting == nullptr) continue;
    may_refuse([&] {
      ToolUseBuilder builder(event, "/h");
      const ToolUse described = rewriting->describe(event, builder).done();
      expect(!described.calls.empty());
      for (const ToolCall& call : described.calls) check_call(call);
    });
  }
}

void try_profile(std::string_view data) {
  may_refuse([&] { parse_ceiling(data, "/etc/ceiling.json"); });
  may_refuse([&] {
    const Policy policy = example_policy(data);
    expect(!judge_file(policy, "/h/state/f", Use::Read, Via::Command, FileType::File).allowed());
  });
}

void try_command(const std::string& line) {
  const Strings words = shell_split(line).value_or(Strings{});
  if (line.find('\0') == std::string::npos) expect(shell_split(shell_join(words)) == words);
  may_refuse([&] { expect(!target_of(parse_target("allow", words, "/nonexistent").access).empty()); });
  may_refuse([&] { parse_targets("allow", as_meant("allow", words), "/nonexistent"); });
  may_refuse([&] { expect(parse_duration(line) > 0); });
  expect(escape_controls(line).find_first_of("\x1b\r\n") == std::string::npos);
}

void try_script(const std::string& script) {
  claude_code::command_in(script);
  const std::string file = claude_code::directory_file_in(script);
  expect(file.empty() || file.ends_with("-cwd"));
  claude_code::only_sets_variables(script);
  misplaced_verb_in(script);
}

/// A wrapper gives back its command, and nothing else is taken for a wrapper.
void try_wrappers(const std::string& command) {
  static const SessionDir kSession("/h/state", "s");
  for (const Agent* agent : all_agents()) {
    const auto* rewriting = dynamic_cast<const RewritingAgent*>(agent);
    if (rewriting == nullptr || command.find('\0') != kNone) continue;
    expect(rewriting->unwrap(kSession, rewriting->wrap(kSession, command)) == command);
    const std::string inner = rewriting->unwrap(kSession, command);
    expect(inner == command || rewriting->wrap(kSession, inner) == command);
  }
}

void try_output(const std::string& output) {
  parse_error_output(output, "");
  parse_denial(output);
  git_logins_asked_for(output);
}

/// The server reads stdin, and answers on stdout.
void try_mcp(const std::string& data) {
  static const Json kSchema = parse_json(
      R"({"required": ["a"], "properties": {"a": {"type": "string"}, "b": {"type": "integer", "minimum": 1}}})");
  may_refuse([&] { check_arguments(kSchema, parse_json(data)); });
  dup2(Fd(open(file_with("messages", data).c_str(), O_RDONLY)).get(), STDIN_FILENO);
  RpcWire wire;
  wire.serve([&](const auto&...) {});
}

}  // namespace

void try_parsers(const std::string& data) {
  try_event(data);
  try_profile(data);
  try_command(data);
  try_script(data);
  try_wrappers(data);
  try_output(data);
  try_mcp(data);
}

}  // namespace cordon
