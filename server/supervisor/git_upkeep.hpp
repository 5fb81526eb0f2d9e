#pragma once

#include "git/drift.hpp"
#include "supervisor/notifier.hpp"

namespace cordon {

/// Reports the protected files that git could not update, where it ran with neither a listener nor its wrapper.
class GitUpkeep {
 public:
  GitUpkeep(const SessionState& record, const Capabilities& can, Notifier& notifier);

  /// `guarded` are the guarded files that exist.
  void drain_events(const Policy& policy, const std::set<std::string>& guarded);

 private:
  Notifier& notifier_;
  std::optional<GitDrift> drift_;
};

}  // namespace cordon
