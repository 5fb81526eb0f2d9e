#pragma once

// `cordon run` and `cordon mcp-wrap`. Each returns its command's exit status.

#include "os/text.hpp"

namespace cordon {

int run_confined(const std::string& profile, const std::string& session_id, const Strings& command);
int wrap_mcp_server(const std::string& profile, const Strings& command);

}  // namespace cordon
