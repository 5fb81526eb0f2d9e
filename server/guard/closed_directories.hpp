#pragma once

#include <map>

#include "guard/active_policies.hpp"

namespace cordon {

/// Containers' directories that nobody outside can enter. What is in them does no harm until they open again.
class ClosedDirectories {
 public:
  void note(const std::string& directory) { change_times_.try_emplace(directory); }
  /// For one that could not be listed. If it can be entered, programs reach what nobody has seen, so the containers
  /// end.
  void note_unlisted(const std::string& directory, const ActivePolicies& active);
  /// Those that have opened or gone. No event tells of a change of mode, so each sweep has to ask.
  Strings take_reopened(const ActivePolicies& active);

 private:
  std::map<std::string, int64_t> change_times_;
};

}  // namespace cordon
