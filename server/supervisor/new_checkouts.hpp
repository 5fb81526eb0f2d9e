#pragma once

#include "supervisor/own_places.hpp"

namespace cordon {

/// A checkout gets its rules only once it exists, so the call that makes it can write what is protected there from then
/// on. This looks at those files afterwards. In a worktree of the project, a copy of the human's own file stays. All
/// else that the agent has put there is held.
class NewCheckouts {
 public:
  NewCheckouts(PolicyCache& cache, CallTable& calls, Backend& backend, PathGuard& guard, OwnPlaces& places)
      : cache_(cache), calls_(calls), backend_(backend), guard_(guard), places_(places) {}

  /// Whether a call runs that knows nothing of some checkout.
  bool any();
  /// Has to come before such a call is retired. The policy has to be current.
  void settle();

 private:
  struct Progress {
    int64_t seen = now_ms();
    std::set<std::string> settled = {};
  };
  void settle(const std::string& checkout, const std::vector<CallId>& unaware, Progress& progress);
  void hold(const std::string& place, const Strings& files);

  PolicyCache& cache_;
  CallTable& calls_;
  Backend& backend_;
  PathGuard& guard_;
  OwnPlaces& places_;
  std::map<std::string, Progress> progress_;
};

}  // namespace cordon
