#pragma once

#include <deque>

#include "guard/path_swaps.hpp"
#include "supervisor/parts.hpp"
#include "supervisor/tool_verdicts.hpp"

namespace cordon {

/// Lets a tool that runs in the agent go ahead, or not, and keeps the books on it.
class ToolGate {
 public:
  explicit ToolGate(SessionParts& parts) : parts_(parts) {}

  Async<ToolVerdict> judge(JudgeTool request, Progress::Report report);
  /// Before or after the tool runs: has its path stayed what it was, and has its command entered the sandbox?
  ToolRecheck recheck(const RecheckTool& request);
  /// Whether a shell tool has been let through whose command has yet to begin. Each is counted once.
  bool take_expected_command() { return expected_commands_ > 0 && expected_commands_-- > 0; }

 private:
  using Addresses = std::optional<std::vector<Address>>;
  struct Assessment {
    PolicyPtr policy;
    ToolFinding name;
    ToolFinding target;  ///< It is the same as `name` for a tool that has none.
    std::optional<ToolVerdict> refusal = {};
  };

  Async<Addresses> look_up(const ToolCall& call);
  Assessment assess(const ToolCall& call, const Addresses& addresses);
  std::optional<ToolVerdict> refusal_of(const ToolCall& call, const Assessment& found, const FileView& view);
  ToolVerdict peek(const ToolCall& call, const Assessment& found);
  ToolVerdict admit(const ToolCall& call, const Assessment& found);
  void mention_own_temp(const ToolCall& call, const Assessment& found);
  void take_in(const ToolCall& call, const Policy& policy);

  SessionParts& parts_;
  std::deque<std::string> staged_;  ///< The latest calls whose file was copied for them.
  PathSwapDetector claims_;
  int expected_commands_ = 0;
};

}  // namespace cordon
