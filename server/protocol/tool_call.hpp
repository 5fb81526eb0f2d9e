#pragma once

#include <optional>

#include "policy/policy.hpp"

namespace cordon {

/// What a tool does with its target. The first is the strictest, because it is what a forgotten one becomes.
enum class ToolKind {
  Write,
  Read,
  Search,    ///< It reads the contents of a tree.
  List,      ///< It reads the names in a tree.
  Worktree,  ///< The agent's own git changes the project.
  Connect,
  Fetch,  ///< It reads a web page.
  Shell,  ///< It runs a command, which confines itself.
  Other,  ///< It has no target, and is judged by its name alone.
};
CORDON_WORDS(ToolKind, "write", "read", "search", "list", "worktree", "net", "fetch", "shell", "other")

/// A tool call in words that do not depend on the agent.
struct ToolCall {
  std::string id;
  std::string tool;
  ToolKind kind = ToolKind::Write;
  std::string target = {};                       ///< An absolute path or a URL.
  std::string ask_reason = {};                   ///< If set, the human is asked, unless a `tools` rule decides.
  std::optional<TaintSource> taint_source = {};  ///< Where the content of its result comes from.
  bool own = false;                              ///< It is one of Cordon's MCP tools.
  bool can_ask = false;    ///< The agent can put a question to the human. If not, the call is refused instead.
  bool can_stage = false;  ///< The agent could be sent to a copy of the file (see hooks/staging.hpp).
  bool staged = false;     ///< The agent has been sent to such a copy.
  /// For each path from which the agent's shell loads code outside the sandbox, what names it.
  Variables loaded_outside = {};
  CORDON_FIELDS(id, tool, kind, target, ask_reason, taint_source, own, can_ask, can_stage, staged, loaded_outside)
};

}  // namespace cordon
