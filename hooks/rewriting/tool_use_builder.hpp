#pragma once

#include "hooks/agent.hpp"
#include "hooks/tool_input.hpp"

namespace cordon {

/// Puts an event's tool into Cordon's words. Whatever cannot be judged throws.
class ToolUseBuilder {
 public:
  ToolUseBuilder(const Json& event, const std::string& home);

  const std::string& tool() const { return tool_; }
  const ToolInput& input() const { return input_; }
  Json& passed_on() { return result_.input; }
  const std::string& last_target() const { return result_.calls.back().target; }

  ToolUseBuilder& add(ToolKind kind, const std::string& target);
  /// The path under `key`; for a kind that descends, the working directory if there is none.
  ToolUseBuilder& path(ToolKind kind, const char* key);
  /// pi takes a leading "@" for a mention.
  bool drops_at_sign = false;
  ToolUseBuilder& glob(const char* directory_key);
  /// The files that a patch in Codex's format names.
  ToolUseBuilder& patch(const char* key);
  /// Under the name that Claude Code would give it, so that one `tools` rule serves all hosts.
  ToolUseBuilder& web_search();
  ToolUseBuilder& mcp(const std::string& server, const std::string& tool);
  /// The tool changes nothing outside the conversation.
  ToolUseBuilder& harmless() { return add(ToolKind::Other, ""); }
  /// The tool needs a grant.
  ToolUseBuilder& unknown();
  ToolUse done() { return std::move(result_); }

 private:
  std::string tool_;
  std::string id_;
  ToolUse result_;
  ToolInput input_;
};

}  // namespace cordon
