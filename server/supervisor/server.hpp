#pragma once

#include "os/fd.hpp"
#include "session/session.hpp"

namespace cordon {

/// Serves the session until it ends. Writes "ready", or why it could not start, to `report`.
int run_supervisor(const Session& session, Fd report);

}  // namespace cordon
