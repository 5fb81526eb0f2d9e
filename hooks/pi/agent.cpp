#include <unistd.h>

#include <algorithm>

#include "hooks/agents.hpp"
#include "hooks/rewriting/rewriting_agent.hpp"
#include "os/error.hpp"

namespace cordon::pi {
namespace {

class Pi : public RewritingAgent {
 public:
  AgentTraits traits() const override {
    return {.name = "pi",
            .title = "pi",
            .command = "pi",
            .verb_prefix = "/cordon:",
            .can_ask = false,
            .blocks_on_failure = false,
            .reports_every_start = false,
            .serves_several_projects = true,
            .hears_before_tools = false};
  }

  Strings gaps() const override { return {"with --no-extensions it runs without Cordon", kSwapGap}; }

  AgentLayout layout(const std::string& home) const override {
    return {.directory = directory_from("PI_CODING_AGENT_DIR", home + "/.pi/agent"),
            .readable = Strings{"skills", "bin", "AGENTS.md"},
            .project_files = Strings{".pi"},
            .settings = Strings{"settings.json", "models.json", "./.pi/settings.json"},
            .runs_profile = false,
            .uses_login_shell = false};
  }

  ToolUseBuilder& describe(const Json& event, ToolUseBuilder& call) const override {
    const std::string tool = call.tool();
    call.drops_at_sign = true;
    if (tool == "bash") return call.add(ToolKind::Shell, "");
    if (is_one_of(tool, {"write", "edit"})) return call.path(ToolKind::Write, "path");
    if (tool == "grep") return call.path(ToolKind::Search, "path");
    if (tool == "find") return call.glob("path");
    if (tool == "ls")
      return call.input().has("path") ? call.path(ToolKind::Read, "path")
                                      : call.add(ToolKind::Read, text_of(event, "cwd"));
    if (tool != "read") return call.unknown();
    call.path(ToolKind::Read, "path");
    // For a missing file pi tries other spellings, and the agent could have put a symlink under one.
    const std::string& path = call.last_target();
    const bool respelled = contains(path, "'") || contains(lower(path), "m.") ||
                           std::any_of(path.begin(), path.end(), [](unsigned char c) { return c >= 0x80; });
    if (respelled &&
        path.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") !=
            std::string::npos &&
        access(path.c_str(), F_OK) != 0)
      fail("{} does not exist outside the sandbox; try the shell", escape_controls(path));
    return call;
  }
};

}  // namespace

const Agent& agent() {
  static const Pi kAgent;
  return kAgent;
}

}  // namespace cordon::pi
