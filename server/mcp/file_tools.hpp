#pragma once

#include "mcp/call.hpp"

namespace cordon {

Json read_tool(const McpCall& call);
Json write_tool(const McpCall& call);
Json edit_tool(const McpCall& call);

}  // namespace cordon
