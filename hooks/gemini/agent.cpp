#include <algorithm>

#include "hooks/agents.hpp"
#include "hooks/rewriting/rewriting_agent.hpp"
#include "os/error.hpp"

namespace cordon::gemini {
namespace {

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

class Gemini : public RewritingAgent {
 public:
  AgentTraits traits() const override {
    return {.name = "gemini",
            .title = "Gemini CLI",
            .command = "gemini",
            .verb_prefix = "/cordon:",
            .can_ask = false,
            .blocks_on_failure = false,
            .reports_every_start = false,
            .serves_several_projects = true,
            .hears_before_tools = false};
  }

  Strings gaps() const override {
    return {"it reads the project's .env when it starts, and the agent can write that file", kRewriteGap, kSwapGap};
  }

  AgentLayout layout(const std::string& home) const override {
    return {.directory = directory_from("GEMINI_CLI_HOME", home) + "/.gemini",
            .readable = Strings{"skills", "GEMINI.md"},
            .project_files = Strings{".gemini"},
            .settings = Strings{"settings.json", "./.gemini/settings.json"},
            .runs_profile = false,
            .uses_login_shell = false};
  }

  ToolUseBuilder& describe(const Json& event, ToolUseBuilder& call) const override {
    const std::string tool = call.tool();
    const Json& server = member(event, "mcp_context");
    if (server.is_object()) return call.mcp(text_of(server, "server_name"), text_of(server, "tool_name"));
    if (tool == "run_shell_command") return call.add(ToolKind::Shell, "");
    if (tool == "read_file") return call.path(ToolKind::Read, "file_path");
    if (is_one_of(tool, {"write_file", "replace"})) return call.path(ToolKind::Write, "file_path");
    if (tool == "list_directory") return call.path(ToolKind::Read, "dir_path");
    if (is_one_of(tool, {"grep_search", "search_file_content"})) return call.path(ToolKind::Search, "dir_path");
    if (tool == "glob") return call.glob("dir_path");
    if (tool == "google_web_search") return call.web_search();
    if (contains(tool, "mcp_resource")) return call.mcp("resources", tool);
    if (tool == "read_many_files")
      fail("refused to use read_many_files, whose patterns cannot be judged. Use read_file or the shell");
    if (tool == "web_fetch") {
      Strings addresses = addresses_in(text_of(member(event, "tool_input"), "prompt"));
      if (call.input().has("url")) addresses.push_back(call.input().text("url"));
      for (const auto& address : addresses) call.add(ToolKind::Fetch, address);
      return addresses.empty() ? call.web_search() : call;
    }
    const bool known = tool.starts_with("tracker_") ||
                       is_one_of(tool, {"activate_skill", "invoke_agent", "ask_user", "complete_task",
                                        "enter_plan_mode", "exit_plan_mode", "get_internal_docs", "update_topic",
                                        "write_todos", "list_background_processes", "read_background_output"});
    return known ? call.harmless() : call.unknown();
  }
};

}  // namespace

const Agent& agent() {
  static const Gemini kAgent;
  return kAgent;
}

}  // namespace cordon::gemini
