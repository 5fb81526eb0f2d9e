#pragma once

#include "session/directory.hpp"

namespace cordon {

enum class Audience { Model, User };

/// Keeps a message until the agent's next event can deliver it.
void leave_notice(const SessionDir& session, Audience audience, const std::string& text);
/// One message a line.
std::string take_notices(const SessionDir& session, Audience audience);

}  // namespace cordon
