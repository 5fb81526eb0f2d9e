#pragma once

// What differs between the hosts whose shell commands are rewritten: Codex, Gemini CLI, OpenCode and pi.

#include <vector>

#include "hooks/gate.hpp"
#include "hooks/tool_input.hpp"

namespace cordon::others {

struct Described {
  std::vector<ToolCall> calls;  ///< one for each thing that the tool would touch
  Json input;                   ///< with each path spelled as it was judged
};

Described describe_codex(const Json& event, const std::string& directory, const std::string& home);
Described describe_gemini(const Json& event, const std::string& directory, const std::string& home);
Described describe_opencode(const Json& event, const std::string& directory, const std::string& home);
Described describe_pi(const Json& event, const std::string& directory, const std::string& home);

/// Builds a Described.
class Description {
 public:
  Description(const Json& event, const std::string& directory, const std::string& home);

  const std::string& tool() const { return tool_; }
  const ToolInput& input() const { return input_; }
  Json& passed_on() { return result_.input; }
  const std::string& last_target() const { return result_.calls.back().target; }

  Description& add(const std::string& kind, const std::string& target);
  /// The path under `key`; for a kind that descends, the working directory if there is none.
  Description& path(const std::string& kind, const char* key);
  /// pi takes a leading "@" for a mention.
  bool drops_at_sign = false;
  Description& glob(const char* directory_key);
  /// The files that a patch in Codex's format names.
  Description& patch(const char* key);
  /// Under the name that Claude Code would give it, so that one `tools` rule serves all hosts.
  Description& web_search();
  Description& mcp(const std::string& server, const std::string& tool);
  /// A tool that changes nothing outside the conversation if `known`, else one that needs a grant.
  Description& other(bool known);
  Described done() { return std::move(result_); }

 private:
  std::string tool_;
  std::string id_;
  Described result_;
  ToolInput input_;
};

}  // namespace cordon::others
