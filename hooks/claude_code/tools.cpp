#include "claude_code/tools.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"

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

std::string doubt_about(const std::string& tool, const Json& input) {
  if (tool == "SendMessage")
    return is_subagent_id(text_of(input, "to")) ? "" : "it can reach another session, which may not be confined";
  if (tool == "CronCreate" && member(input, "durable") == true) return "a durable timer also fires in later sessions";
  if (member(input, "isolation") == "remote") return "a remote agent takes the project off this machine";
  if (is_one_of(tool, {"Artifact", "RemoteTrigger", "Projects"})) return "it sends data off this machine";
  return stays_in_the_conversation(tool) || is_left_to_the_host(tool)
             ? ""
             : "Cordon does not know this tool, which runs outside the sandbox";
}

class InputReader {
 public:
  InputReader(const Json& event, std::string home)
      : tool_(text_of(event, "tool_name")),
        input_(member(event, "tool_input")),
        directory_(text_of(event, "cwd")),
        home_(std::move(home)) {}

  bool has(const char* key) const { return !member(input_, key).is_null() && member(input_, key) != Json(""); }

  std::string text(const Json& object, const char* key) const {
    std::string value = text_of(object, key);
    if (value.empty()) fail("cannot judge this {} call: its {} is missing or not a string", inert(tool_), key);
    return value;
  }

  /// As the client reads it: trimmed, and with ".." taken out before any symlink is followed.
  std::string path_from(std::string_view typed, const std::string& base) const {
    const auto is_blank = [&](std::string_view blank) { return typed.starts_with(blank) || typed.ends_with(blank); };
    typed = trim(typed);
    constexpr std::string_view kOtherBlanks[] = {"\v",     "\f",     "\u00a0", "\u1680", "\u2000", "\u2001",
                                                 "\u2002", "\u2003", "\u2004",  // NOLINT(modernize-avoid-c-arrays)
                                                 "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
                                                 "\u2028", "\u2029", "\u202f", "\u205f", "\u3000", "\ufeff"};
    if (std::any_of(std::begin(kOtherBlanks), std::end(kOtherBlanks), is_blank))
      fail("cannot judge the path {}: it starts or ends with a blank", inert(typed));
    const std::string path = typed.starts_with('$') ? join_path(base, typed) : absolute(typed, base, home_);
    if (!path.starts_with('/') || (!typed.starts_with('/') && base.empty()))
      fail("cannot judge the relative path {}: the event has no working directory", inert(typed));
    return normalize(path);
  }

  std::string path(const char* key) const { return path_from(text(input_, key), directory_); }
  std::string path_or_here(const char* key) const { return has(key) ? path(key) : path_from(".", directory_); }

  /// A pattern can be absolute, or climb out of the directory.
  std::string root_of_glob() const {
    const std::string pattern = text(input_, "pattern");
    const size_t wild = std::min(pattern.find_first_of("*?[{"), pattern.size());
    if (contains(pattern.substr(wild), "..") || contains(pattern.substr(wild), "{/") ||
        contains(pattern.substr(wild), ",/"))
      return "/";
    return path_from(pattern.substr(0, pattern.rfind('/', wild) + 1), path_or_here("path"));
  }

 private:
  std::string tool_;
  const Json& input_;
  std::string directory_;
  std::string home_;
};

}  // namespace

ToolCall describe_tool(const Json& event, const std::string& home) {
  const std::string tool = text_of(event, "tool_name");
  const Json& input = member(event, "tool_input");
  if (tool.empty() || !input.is_object()) fail("cannot judge this call: the event has no tool_name or no tool_input");
  const InputReader reader(event, home);
  const std::string id = text_of(event, "tool_use_id");

  if (tool == "PowerShell") fail("refused to use PowerShell: only bash and zsh can be confined. Use the Bash tool");
  if (tool == "Monitor" && reader.has("ws")) {
    if (reader.has("command")) fail("cannot judge this Monitor call: it has both a command and a socket");
    return {id, tool, "net", reader.text(input["ws"], "url"), "", false, "web"};
  }
  if (is_one_of(tool, {"Bash", "Monitor"})) return {id, tool, "shell"};
  if (tool == "Read") return {id, tool, "read", reader.path("file_path")};
  if (is_one_of(tool, {"Write", "Edit", "MultiEdit"})) return {id, tool, "write", reader.path("file_path")};
  if (tool == "NotebookEdit") return {id, tool, "write", reader.path("notebook_path")};
  if (tool == "Grep") return {id, tool, "search", reader.path_or_here("path")};
  if (tool == "Glob") return {id, tool, "list", reader.root_of_glob()};
  if (tool == "LSP") return {id, tool, "read", reader.path("filePath")};
  if (tool == "WebFetch") return {id, tool, "fetch", reader.text(input, "url"), "", false, "web"};
  // The client itself runs git to make the worktree, which changes the project.
  if (tool == "EnterWorktree" || (is_one_of(tool, {"Agent", "Task"}) && member(input, "isolation") == "worktree")) {
    return {id, tool, "worktree", reader.path_or_here("path")};
  }
  ToolCall call{id, tool, "", "", doubt_about(tool, input), tool.starts_with("mcp__plugin_cordon_cordon__")};
  if (is_left_to_the_host(tool) && !call.own) call.brings = tool == "WebSearch" ? "web" : "mcp";
  // Whatever else the tool does with a file that it names, it reads it.
  for (const char* key : {"scriptPath", "file_path"}) {
    if (!member(input, key).is_string() || !reader.has(key) || tool.starts_with("mcp__")) continue;
    call.kind = "read";
    call.target = reader.path(key);
  }
  return call;
}

}  // namespace cordon::claude_code
