#pragma once

#include <string>

namespace cordon {

/// Speaks MCP on stdin and stdout until stdin ends. With no `session_id` it joins its host's session, or starts one.
int serve_mcp(const std::string& session_id);

}  // namespace cordon
