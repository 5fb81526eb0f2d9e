#include "hooks/others/dialect.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon::others {
namespace {

/// Each of these hosts decodes or replaces some of this after Cordon has judged the path.
void require_plain(const std::string& path) {
  const bool odd_blank =
      contains(path, "\u00a0") || contains(path, "\xe2\x80") || contains(path, "\u205f") || contains(path, "\u3000");
  const std::vector<Link> links = resolve(path).links;
  // Node takes ".." out of a symlink's target as text, where the kernel first follows the name before it.
  const bool odd_link = std::any_of(links.begin(), links.end(), [](const Link& link) {
    const Strings names = components(link.target);
    return !std::is_partitioned(names.begin(), names.end(), [](const auto& name) { return name == ".."; });
  });
  if (odd_blank || odd_link || percent_decoded(path) != path || contains(path, "\\"))
    fail("cannot judge the path {}: the host may read it in another way. Use the shell", escape_controls(path));
}

/// The words that Gemini could take for an address.
Strings addresses_in(std::string text) {
  std::replace_if(
      text.begin(), text.end(),
      [](char c) {
        return contains("\t\n\v\f\r", {&c, 1});
      },
      ' ');
  Strings words = split(text, ' ');
  std::erase_if(words, [](const std::string& word) { return !contains(word, "://"); });
  for (const auto& word : words) {
    if (std::any_of(word.begin(), word.end(), [](unsigned char c) { return c < ' ' || c >= 0x7f; }))
      fail("cannot judge the address {}: percent-encode it, and put blanks round it",
           escape_controls(word.substr(0, 200)));
  }
  return words;
}

/// OpenCode reads each file that a subagent's prompt mentions, with no hook. After a backtick it is no mention.
std::string without_mentions(const std::string& prompt) {
  std::string plain;
  for (const char c : prompt) {
    const bool in_word =
        !plain.empty() && (std::isalnum(static_cast<unsigned char>(plain.back())) != 0 || plain.back() == '`');
    plain += c == '@' && !in_word ? "`@" : std::string{c};
  }
  return plain;
}

}  // namespace

Description::Description(const Json& event, const std::string& directory, const std::string& home)
    : tool_(text_of(event, "tool_name")),
      id_(text_of(event, "tool_use_id")),
      result_{{}, member(event, "tool_input")},
      input_(tool_, member(event, "tool_input"), directory, home) {}

Description& Description::add(const std::string& kind, const std::string& target) {
  ToolCall call{fmt::format("{} {} {}", id_, kind, target), tool_, kind, target};
  call.can_ask = false;
  if (kind == "fetch") call.brings = "web";
  result_.calls.push_back(std::move(call));
  return *this;
}

Description& Description::path(const std::string& kind, const char* key) {
  if (!input_.has(key) && is_one_of(kind, {"search", "list"})) return add(kind, input_.path_from("."));
  const std::string typed = input_.text(key);
  const std::string path = input_.path_from(typed.substr(drops_at_sign && typed.starts_with('@') ? 1 : 0));
  if (typed.starts_with("file:")) fail("cannot judge the URL {}; give a path", escape_controls(typed));
  require_plain(path);
  result_.input[key] = path;
  return add(kind, path);
}

Description& Description::glob(const char* directory_key) {
  path("list", directory_key);
  return add("list", input_.root_of_glob(input_.text("pattern"), result_.calls.back().target));
}

Description& Description::patch(const char* key) {
  for (const auto& line : split(input_.text(key), '\n')) {
    for (const std::string_view heading : {"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}) {
      const size_t at = line.find(heading);
      // The parsers skip any kind of blank, and a line of content starts with a sign.
      if (at == std::string::npos || line.find_first_of("+-") < at) continue;
      const std::string typed(trim(line.substr(at + heading.size())));
      // Some parsers take a second blank for part of the name.
      if (!line.substr(at + heading.size()).starts_with(" " + typed) || typed.starts_with('~') ||
          contains("/" + typed + "/", "/../"))
        fail("cannot judge the path {} in a patch; spell it in full", escape_controls(typed));
      add("write", input_.path_from(typed));
    }
  }
  if (result_.calls.empty()) fail("cannot judge this patch: it names no file");
  return *this;
}

Description& Description::web_search() {
  tool_ = "WebSearch";
  add("", "").result_.calls.back().brings = "web";
  return *this;
}

Description& Description::mcp(const std::string& server, const std::string& tool) {
  tool_ = fmt::format("mcp__{}__{}", server, tool);
  ToolCall& call = add("", "").result_.calls.back();
  call.own = server == "cordon";
  call.brings = call.own ? "" : "mcp";
  return *this;
}

Description& Description::other(bool known) {
  add("", "").result_.calls.back().doubt =
      known ? "" : "Cordon does not know this tool, which runs outside the sandbox";
  return *this;
}

Described describe_codex(const Json& event, const std::string& directory, const std::string& home) {
  Description call(event, directory, home);
  const std::string tool = call.tool();
  const size_t second = tool.find("__", std::strlen("mcp__"));
  if (tool == "Bash") return call.add("shell", "").done();
  if (tool == "apply_patch") return call.patch("command").done();
  if (tool == "view_image") return call.path("read", "path").done();
  if (tool.starts_with("mcp__") && second != std::string::npos)
    return call.mcp(tool.substr(5, second - 5), tool.substr(second + 2)).done();
  if (contains(tool, "mcp_resource")) return call.mcp("resources", tool).done();
  // Codex puts a namespace before some names, with nothing between.
  const std::string name = tool.starts_with("multi_agent_v1")  ? tool.substr(14)
                           : tool.starts_with("collaboration") ? tool.substr(13)
                                                               : tool;
  return call
      .other(
          name.ends_with("_agent") || name.ends_with("_agents") || name.ends_with("_goal") ||
          is_one_of(name, {"update_plan", "request_user_input", "send_input", "send_message", "followup_task", "wait",
                           "tool_search", "clocksleep", "clockcurr_time", "get_context_remaining", "new_context"}))
      .done();
}

Described describe_gemini(const Json& event, const std::string& directory, const std::string& home) {
  Description call(event, directory, home);
  const std::string tool = call.tool();
  const Json& server = member(event, "mcp_context");
  if (server.is_object()) return call.mcp(text_of(server, "server_name"), text_of(server, "tool_name")).done();
  if (tool == "run_shell_command") return call.add("shell", "").done();
  if (tool == "read_file") return call.path("read", "file_path").done();
  if (is_one_of(tool, {"write_file", "replace"})) return call.path("write", "file_path").done();
  if (tool == "list_directory") return call.path("read", "dir_path").done();
  if (is_one_of(tool, {"grep_search", "search_file_content"})) return call.path("search", "dir_path").done();
  if (tool == "glob") return call.glob("dir_path").done();
  if (tool == "google_web_search") return call.web_search().done();
  if (contains(tool, "mcp_resource")) return call.mcp("resources", tool).done();
  if (tool == "read_many_files")
    fail("refused to use read_many_files, whose patterns cannot be judged. Use read_file or the shell");
  if (tool == "web_fetch") {
    Strings addresses = addresses_in(text_of(member(event, "tool_input"), "prompt"));
    if (call.input().has("url")) addresses.push_back(call.input().text("url"));
    for (const auto& address : addresses) call.add("fetch", address);
    return (addresses.empty() ? call.web_search() : call).done();
  }
  return call
      .other(tool.starts_with("tracker_") ||
             is_one_of(tool, {"activate_skill", "invoke_agent", "ask_user", "complete_task", "enter_plan_mode",
                              "exit_plan_mode", "get_internal_docs", "update_topic", "write_todos",
                              "list_background_processes", "read_background_output"}))
      .done();
}

Described describe_opencode(const Json& event, const std::string& directory, const std::string& home) {
  Description call(event, directory, home);
  const std::string tool = call.tool();
  if (tool == "bash") return call.add("shell", "").done();
  if (is_one_of(tool, {"read", "lsp"})) return call.path("read", "filePath").done();
  if (is_one_of(tool, {"write", "edit"})) return call.path("write", "filePath").done();
  if (tool == "apply_patch") return call.patch("patchText").done();
  if (tool == "grep") {
    // Given a file, it searches that file's directory.
    const std::string path = call.path("search", "path").last_target();
    return (file_type(resolve(path).path) == FileType::Directory ? call : call.add("search", parent_of(path))).done();
  }
  if (tool == "task") call.passed_on()["prompt"] = without_mentions(call.input().text("prompt"));
  if (contains(tool, "_mcp_resource")) return call.mcp("resources", tool).done();
  if (tool == "glob") return call.glob("path").done();
  if (tool == "webfetch") return call.add("fetch", call.input().text("url")).done();
  if (is_one_of(tool, {"websearch", "codesearch"})) return call.web_search().done();
  for (const Json& server : member(event, "mcp_servers")) {
    std::string name = server.is_string() ? server.get<std::string>() : "";
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
    if (!name.empty() && tool.starts_with(name + "_")) return call.mcp(name, tool.substr(name.size() + 1)).done();
  }
  return call
      .other(
          is_one_of(tool, {"task", "todowrite", "todoread", "skill", "question", "invalid", "plan_enter", "plan_exit"}))
      .done();
}

Described describe_pi(const Json& event, const std::string& directory, const std::string& home) {
  Description call(event, directory, home);
  const std::string tool = call.tool();
  call.drops_at_sign = true;
  if (tool == "bash") return call.add("shell", "").done();
  if (is_one_of(tool, {"write", "edit"})) return call.path("write", "path").done();
  if (tool == "grep") return call.path("search", "path").done();
  if (tool == "find") return call.glob("path").done();
  if (tool == "ls") return (call.input().has("path") ? call.path("read", "path") : call.add("read", directory)).done();
  if (tool != "read") return call.other(false).done();
  Described described = call.path("read", "path").done();
  // For a missing file pi tries other spellings, and the agent could have put a symlink under one.
  const std::string& path = described.calls[0].target;
  const bool respelled = contains(path, "'") || contains(lower(path), "m.") ||
                         std::any_of(path.begin(), path.end(), [](unsigned char c) { return c >= 0x80; });
  if (respelled &&
      path.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") !=
          std::string::npos &&
      access(path.c_str(), F_OK) != 0)
    fail("{} does not exist outside the sandbox; try the shell", escape_controls(path));
  return described;
}

}  // namespace cordon::others
