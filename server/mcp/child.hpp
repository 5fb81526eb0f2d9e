#pragma once

#include "mcp/call.hpp"

namespace cordon {

struct ChildResult {
  std::string output;  ///< It has stdout and stderr together.
  int status = 0;
  bool timed_out = false;
};

/// Runs in the project. Of a long output, `kept` bytes at each end stay.
ChildResult run_child(const McpCall& call, const Strings& command, double seconds, size_t kept);

}  // namespace cordon
