#pragma once

#include "protocol/status.hpp"
#include "supervisor/parts.hpp"

namespace cordon {

/// It waits for no checkpoint. A policy that cannot be loaded is reported as the obstacle.
Async<SupervisorStatus> status_of(SessionParts& parts);

}  // namespace cordon
