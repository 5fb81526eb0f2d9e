#include "hooks/claude_code/tools.hpp"

#include <algorithm>

#include "hooks/tool_input.hpp"
#include "os/error.hpp"

namespace cordon::claude_code {
namespace {

/// These change nothing outside the conversation, or start agents whose own tool calls are judged in turn.
bool stays_in_the_conversation(std::string_view tool) {
  return is_one_of(tool, {"Agent",
                          "Task",
                          "Workflow",
                          "Skill",
                          "ToolSearch",
                          "AskUserQuestion",
                          "TodoWrite",
                          "TaskCreate",
                          "TaskGet",
                          "TaskList",
                          "TaskUpdate",
                          "TaskStop",
                          "TaskOutput",
                          "EnterPlanMode",
                          "ExitPlanMode",
                          "ExitWorktree",
                          "ListAgents",
                          "ReportFindings",
                          "StructuredOutput",
                          "CronCreate",
                          "CronDelete",
                          "CronList",
                          "ScheduleWakeup",
                          "ReadNotifications",
                          "PushNotification",
                          "ProposeGoal"});
}

/// The human set these up, and the client's own permission rules cover them. A `tools` rule can be stricter.
bool is_left_to_the_host(std::string_view tool) {
  return tool.starts_with("mcp__") || is_one_of(tool, {"WebSearch", "ListMcpResourcesTool", "ReadMcpResourceTool",
                                                       "ReadMcpResourceDirTool", "RefreshMcpTools"});
}

bool is_subagent_id(std::string_view name) {
  return name.size() == 17 && name[0] == 'a' && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string reason_to_ask(const std::string& tool, const Json& input) {
  if (tool == "SendMessage")
    return is_subagent_id(text_of(input, "to")) ? "" : "it can reach another session, which may not be confined";
  if (tool == "CronCreate" && member(input, "durable") == true) return "a durable timer also fires in later sessions";
  if (member(input, "isolation") == "remote") return "a remote agent takes the project off this machine";
  if (is_one_of(tool, {"Artifact", "RemoteTrigger", "Projects"})) return "it sends data off this machine";
  return stays_in_the_conversation(tool) || is_left_to_the_host(tool)
             ? ""
             : "Cordon does not know this tool, which runs outside the sandbox";
}

}  // namespace

ToolCall describe_tool(const Json& event, const std::string& home) {
  const std::string tool = text_of(event, "tool_name");
  const Json& input = member(event, "tool_input");
  const ToolInput reader(tool, input, text_of(event, "cwd"), home);
  const std::string id = text_of(event, "tool_use_id");

  if (tool == "PowerShell") fail("refused to use PowerShell: only bash and zsh can be confined. Use the Bash tool");
  if (tool == "Monitor" && reader.has("ws")) {
    if (reader.has("command")) fail("cannot judge this Monitor call: it has both a command and a socket");
    return {id, tool, ToolKind::Connect, text_of(input["ws"], "url"), "", TaintSource::Web};
  }
  if (is_one_of(tool, {"Bash", "Monitor"})) return {id, tool, ToolKind::Shell};
  if (tool == "Read") return {id, tool, ToolKind::Read, reader.path("file_path")};
  if (is_one_of(tool, {"Write", "Edit", "MultiEdit"})) return {id, tool, ToolKind::Write, reader.path("file_path")};
  if (tool == "NotebookEdit") return {id, tool, ToolKind::Write, reader.path("notebook_path")};
  if (tool == "Grep") return {id, tool, ToolKind::Search, reader.path_or_here("path")};
  if (tool == "Glob")
    return {id, tool, ToolKind::List, reader.root_of_glob(reader.text("pattern"), reader.path_or_here("path"))};
  if (tool == "LSP") return {id, tool, ToolKind::Read, reader.path("filePath")};
  if (tool == "WebFetch") return {id, tool, ToolKind::Fetch, reader.text("url"), "", TaintSource::Web};
  // The client itself runs git to make the worktree, which changes the project.
  if (tool == "EnterWorktree" || (is_one_of(tool, {"Agent", "Task"}) && member(input, "isolation") == "worktree")) {
    return {id, tool, ToolKind::Worktree, reader.path_or_here("path")};
  }
  ToolCall call{id, tool, ToolKind::Other, "", reason_to_ask(tool, input)};
  call.own = tool.starts_with("mcp__plugin_cordon_cordon__");
  if (is_left_to_the_host(tool) && !call.own)
    call.taint_source = tool == "WebSearch" ? TaintSource::Web : TaintSource::Mcp;
  // Whatever else the tool does with a file that it names, it reads it.
  for (const char* key : {"scriptPath", "file_path"}) {
    if (!member(input, key).is_string() || !reader.has(key) || tool.starts_with("mcp__")) continue;
    call.kind = ToolKind::Read;
    call.target = reader.path(key);
  }
  return call;
}

}  // namespace cordon::claude_code
