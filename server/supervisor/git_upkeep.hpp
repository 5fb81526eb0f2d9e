#pragma once

#include "git/drift.hpp"
#include "guard/git_config_mirror.hpp"
#include "sandbox/survey.hpp"
#include "supervisor/notifier.hpp"

namespace cordon {

/// Keeps git working beside its protected files: it mirrors the configuration, and reports what git could not update.
class GitUpkeep {
 public:
  GitUpkeep(const SessionDir& session, const SessionState& record, const Capabilities& can, Notifier& notifier);

  void add_to(Survey& survey, const Policy& policy);
  /// `guarded` are the guarded files that exist.
  void drain_events(const Policy& policy, const std::set<std::string>& guarded);

 private:
  Notifier& notifier_;
  bool mirrors_;
  GitConfigMirror configs_;
  std::optional<GitDrift> drift_;
};

}  // namespace cordon
