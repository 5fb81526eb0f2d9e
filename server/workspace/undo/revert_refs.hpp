#pragma once

#include "workspace/undo/draft_plan.hpp"

namespace cordon {

/// Corrects what revert_files() has planned in git's directories. References go back by name, whichever files store
/// them by now. Commits that somebody has built on stay with their files, and so do all objects.
void revert_refs(DraftPlan& plan);

}  // namespace cordon
