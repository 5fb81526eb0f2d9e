#pragma once

#include "verbs/verbs.hpp"

namespace cordon {

/// Runs an agent that has Cordon attached, with nobody to ask. Standard output gets the journals of its sessions and
/// then a summary, and the agent's own output goes to standard error. Returns the agent's exit status.
int run_headless(const Strings& command, LogFormat format);

}  // namespace cordon
