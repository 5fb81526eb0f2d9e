#pragma once

// Tells undo which names a call is about to change.

#include "listener/linux/writes.hpp"

namespace cordon {

/// `spot` is the write's target, or its source.
void report_touch(const Listening& listening, const Caller& caller, const LocatedWrite& write, const Spot& spot);
/// For a write whose path the listener could not follow. `typed` is that path as the caller gave it.
void report_unlocated(const Listening& listening, Caller& caller, const LocatedWrite& write, const std::string& typed);

}  // namespace cordon
