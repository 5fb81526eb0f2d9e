#pragma once

// What the policy says of a tool that runs in the agent. Nothing here changes anything.

#include <functional>

#include "os/resolve.hpp"
#include "policy/judge.hpp"
#include "protocol/tool_call.hpp"

namespace cordon {

struct ToolFinding {
  Verdict verdict;
  std::string action;  ///< It completes "refused to".
  Access access;
  Resolved resolved = {};
  bool elsewhere = false;  ///< The sandbox has its own version, which the tool would not see.
};

/// What a verdict on a file depends on besides the policy.
struct FileView {
  /// Whether commands may see something else than the real files at or below a path.
  std::function<bool(const std::string&)> differs_at;
  /// The existing files at which rules change.
  std::function<std::map<std::string, FileType>()> boundaries;
  bool has_own_versions = false;
};

bool uses_network(ToolKind kind);
bool uses_files(ToolKind kind);
bool writes_files(ToolKind kind);

ToolFinding judge_tool_name(const Policy& policy, const ToolCall& call);
/// By its name alone.
Verdict judge_tool_host(const Policy& policy, const ToolCall& call, const Endpoint& endpoint);
/// `addresses` are those of the URL's host. An allowed host whose addresses are not known makes it throw.
ToolFinding judge_tool_url(const Policy& policy, const ToolCall& call,
                           const std::optional<std::vector<Address>>& addresses);
ToolFinding judge_tool_path(const Policy& policy, const ToolCall& call, const FileView& view);
/// Why the agent's own tool must not stand in for the sandbox's. Empty if it may.
std::string why_another_view(const Policy& policy, const ToolCall& call, const ToolFinding& finding,
                             const FileView& view);

}  // namespace cordon
