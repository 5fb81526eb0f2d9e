#include <algorithm>

#include "hooks/agents.hpp"
#include "hooks/rewriting/rewriting_agent.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon::opencode {
namespace {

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

class OpenCode : public RewritingAgent {
 public:
  AgentTraits traits() const override {
    return {.name = "opencode",
            .title = "OpenCode",
            .command = "opencode",
            .verb_prefix = "/cordon:",
            .can_ask = false,
            .blocks_on_failure = false,
            .reports_every_start = false,
            .serves_several_projects = true,
            .hears_before_tools = false};
  }

  Strings gaps() const override {
    return {"it runs formatters and language servers outside the sandbox, also ones that the agent has written",
            "with --pure, or if it cannot load the plugin, it runs without Cordon and does not say so", kRewriteGap,
            kSwapGap};
  }

  AgentLayout layout(const std::string& home) const override {
    return {.directory = directory_from("XDG_CONFIG_HOME", home + "/.config") + "/opencode",
            .readable = Strings{"skills", "AGENTS.md", "~/.local/share/opencode/tool-output"},
            .project_files = Strings{".opencode", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"},
            .settings = Strings{"opencode.json", "opencode.jsonc", "config.json", "./opencode.json", "./opencode.jsonc",
                                "./.opencode/opencode.json", "./.opencode/opencode.jsonc"},
            .runs_profile = true,
            .uses_login_shell = true};
  }

  ToolUseBuilder& describe(const Json& event, ToolUseBuilder& call) const override {
    const std::string tool = call.tool();
    if (tool == "bash") return call.add(ToolKind::Shell, "");
    if (is_one_of(tool, {"read", "lsp"})) return call.path(ToolKind::Read, "filePath");
    if (is_one_of(tool, {"write", "edit"})) return call.path(ToolKind::Write, "filePath");
    if (tool == "apply_patch") return call.patch("patchText");
    if (tool == "grep") {
      // Given a file, it searches that file's directory.
      const std::string path = call.path(ToolKind::Search, "path").last_target();
      return file_type(resolve(path).path) == FileType::Directory ? call : call.add(ToolKind::Search, parent_of(path));
    }
    if (tool == "task") call.passed_on()["prompt"] = without_mentions(call.input().text("prompt"));
    if (contains(tool, "_mcp_resource")) return call.mcp("resources", tool);
    if (tool == "glob") return call.glob("path");
    if (tool == "webfetch") return call.add(ToolKind::Fetch, call.input().text("url"));
    if (is_one_of(tool, {"websearch", "codesearch"})) return call.web_search();
    for (const Json& server : member(event, "mcp_servers")) {
      std::string name = server.is_string() ? server.get<std::string>() : "";
      std::replace_if(
          name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
      if (!name.empty() && tool.starts_with(name + "_")) return call.mcp(name, tool.substr(name.size() + 1));
    }
    const bool known =
        is_one_of(tool, {"task", "todowrite", "todoread", "skill", "question", "invalid", "plan_enter", "plan_exit"});
    return known ? call.harmless() : call.unknown();
  }
};

}  // namespace

const Agent& agent() {
  static const OpenCode kAgent;
  return kAgent;
}

}  // namespace cordon::opencode
