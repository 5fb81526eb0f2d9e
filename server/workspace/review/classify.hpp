#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

/// Sorts changes into their groups, and marks those that could later run outside the sandbox.
void classify(std::vector<Change>& changes, const SessionDir& session, const SessionState& record,
              const Policy& policy);

}  // namespace cordon
