#pragma once

#include "verbs/review.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {

/// Its time, and what came after it.
std::string describe_checkpoint(const Checkpoint& checkpoint);
/// The project's sessions that have ended, and have calls to undo. The latest comes first.
std::vector<SessionDir> earlier_sessions(const SessionDir& session, const SessionState& record);

}  // namespace cordon
