#pragma once

#include "verbs/review.hpp"
#include "workspace/undo/plan.hpp"

namespace cordon {

/// Lists what an undo has changed, and what it has left. `kept` says where the earlier versions of the latter are.
Reply report_undo(const SettledSession& settled, const UndoPlan& plan, const std::map<std::string, std::string>& kept);
/// Adds to that the lines that the steps would change. The result goes below the report.
std::string diff_of_undo(const SettledSession& settled, Store& store, const UndoPlan& plan,
                         const ReviewOptions& options, Json& changes);

}  // namespace cordon
