#pragma once

#include <optional>

#include "os/json.hpp"
#include "session/directory.hpp"

namespace cordon::claude_code {

/// Adds what follows from running under Claude Code: the files that must stay out of the agent's reach, the ones
/// that it needs, and what the client runs outside the sandbox.
void add_client_rules(SessionState& record, const Json& event, int client);
void add_root(SessionState& record, const std::string& directory);

/// The session that a forked conversation came from. No event says, so it is read from the client's arguments.
std::optional<Decisions> parent_of_fork(const std::string& state, const std::string& project, int client);

}  // namespace cordon::claude_code
