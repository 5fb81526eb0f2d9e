#pragma once

#include "os/json.hpp"
#include "protocol/tool_call.hpp"

namespace cordon::claude_code {

/// What the event's tool would touch. Throws for a call that cannot be judged.
ToolCall describe_tool(const Json& event, const std::string& home);

}  // namespace cordon::claude_code
