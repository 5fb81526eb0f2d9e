#pragma once

#include "verbs/review.hpp"
#include "workspace/undo/revision.hpp"

namespace cordon {

/// So that an apply can be undone like a call.
class ApplyCheckpoint {
 public:
  /// Throws unless the project, and what is about to land in it, could be saved.
  ApplyCheckpoint(const SettledSession& settled, const std::vector<Outcome>& plan, const Progress::Report& report);
  /// Returns a line for the user.
  std::string finish(const std::vector<Outcome>& plan);

 private:
  std::optional<Revision> revision_;
  std::map<std::string, TreeEntry> planned_;
};

}  // namespace cordon
