#pragma once

#include "session/directory.hpp"

namespace cordon {

/// Removes a session that has ended, unless something in it could still be applied or undone.
void forget_unless_needed(const SessionDir& session);

}  // namespace cordon
