#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

/// Adds the changes that lead from the real files to the session's own version of a protected path.
void add_own_changes(const OwnVersion& version, std::vector<Change>& changes);

}  // namespace cordon
