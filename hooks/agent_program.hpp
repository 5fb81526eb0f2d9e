#pragma once

#include "session/state.hpp"

namespace cordon {

/// Locks the agent's program against the model, which could otherwise take Cordon out of it. That is the client's
/// executable, every file called `command` on the PATH, and the npm packages that those belong to.
void lock_agent_program(SessionState& record, const std::string& title, const std::string& command, int client);

}  // namespace cordon
