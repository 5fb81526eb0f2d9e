#include "workspace/undo/draft_plan.hpp"

#include "os/path.hpp"

namespace cordon {

bool UndoScope::covers(const std::string& path) const {
  return paths.empty() || std::any_of(paths.begin(), paths.end(), [&](const auto& each) { return within(path, each); });
}

void DraftPlan::keep(const std::string& path) {
  wanted.erase(path);
  // "0" follows "/".
  wanted.erase(wanted.lower_bound(path + "/"), wanted.lower_bound(path + "0"));
}

}  // namespace cordon
