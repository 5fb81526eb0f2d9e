#pragma once

#include "workspace/undo/draft_plan.hpp"

namespace cordon {

/// Takes each path back through the segments' changes, and merges where somebody has changed it since.
void revert_files(DraftPlan& plan);

}  // namespace cordon
