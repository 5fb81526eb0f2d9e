#pragma once

// The verbs that the human can type in an agent.

#include "hooks/agent.hpp"
#include "session/directory.hpp"

namespace cordon {

Strings verb_names();
/// The first verb in a message that would change something if it stood at the start. Empty if there is none.
std::string misplaced_verb_in(const std::string& message);
/// Runs it through the `cordon` program, and returns what that printed.
std::string run_verb(const SessionDir& session, const TypedVerb& typed);

}  // namespace cordon
