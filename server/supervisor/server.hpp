#pragma once

#include "os/fd.hpp"
#include "session/directory.hpp"

namespace cordon {

/// Serves the session until it ends. Writes "ready", or why it could not start, to `report`.
[[noreturn]] void run_supervisor(const SessionDir& session, Fd report);

}  // namespace cordon
