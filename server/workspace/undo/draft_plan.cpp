#include "workspace/undo/draft_plan.hpp"

#include "os/path.hpp"

namespace cordon {

bool UndoScope::covers(const std::string& path) const { return paths.empty() || within_any(path, paths); }

void DraftPlan::keep(const std::string& path) {
  wanted.erase(path);
  erase_below(wanted, path);
}

}  // namespace cordon
