#pragma once

#include "changes/review/pending.hpp"

namespace cordon {

/// Sorts changes into their groups, and marks those that could later run outside the sandbox.
void classify(std::vector<Change>& changes, const Session& session, const Record& record, const Policy& policy);

}  // namespace cordon
