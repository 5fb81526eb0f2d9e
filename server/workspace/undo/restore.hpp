#pragma once

#include "workspace/undo/plan.hpp"

namespace cordon {

/// Carries the steps out, and returns once they are on the disk. A file that has changed since the plan was made stays
/// as it is. It goes on after a failure, so that one stubborn file does not cost the rest.
void restore(const ObjectStore& objects, std::vector<RestoreStep>& steps, Progress& progress);

}  // namespace cordon
