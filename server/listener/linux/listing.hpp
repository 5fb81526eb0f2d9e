#pragma once

#include "listener/linux/caller.hpp"

namespace cordon {

/// Answers getdents64(). A directory lists its real names and types whatever is mounted on them, so the listing is
/// corrected where the session's own version is deleted, or stands on a placeholder.
void answer_listing(Caller& caller, const OwnTypes& own);

}  // namespace cordon
