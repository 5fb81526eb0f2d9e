#pragma once

// The work that keeps a session in order between requests.

#include "supervisor/parts.hpp"

namespace cordon {

/// Brings layers and copies of git's configuration up to date.
void drain_events(SessionParts& parts);
/// Looks at what the finished system calls have made, so that later names no longer count as theirs.
void settle_writes(SessionParts& parts, Thoroughness thoroughness);
/// Notices jobs that have ended, and sweeps up after them.
void retire_calls(SessionParts& parts, Thoroughness thoroughness);
/// The same at any time but the end of a call.
void retire_jobs(SessionParts& parts);
/// What no request prompts: grants that expire, limits, jobs that have ended, servers that have started.
void tick(SessionParts& parts);
bool is_live(SessionParts& parts);
/// Ends every job, makes the last checkpoint and removes the temp directory.
Async<> shut_down(SessionParts& parts, Progress::Report report);

}  // namespace cordon
