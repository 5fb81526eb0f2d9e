#pragma once

// A host's file tools run outside the sandbox, and would not see its temp directory or its layers. For a file there,
// the tool is sent to a copy in Cordon's state, which is filled from the sandbox before and written back afterwards.

#include "protocol/tool_call.hpp"
#include "session/directory.hpp"

namespace cordon {

std::string staged_path(const SessionDir& session, const std::string& path);
/// Turns a call on a copy into a call on the file that it stands for. False if it is not on a copy.
bool unstage(const SessionDir& session, ToolCall& call);
void fill_stage(const SessionDir& session, const ToolCall& call);
void write_stage_back(const SessionDir& session, const ToolCall& call);

}  // namespace cordon
