#pragma once

#include <optional>

#include "git/drift.hpp"
#include "guard/git_config_mirror.hpp"
#include "sandbox/backend.hpp"
#include "supervisor/announce.hpp"
#include "workspace/review/caches.hpp"
#include "workspace/review/layer_watch.hpp"

namespace cordon {

/// What commands write instead of the real files: layers, private caches, and copies of configuration.
class StandIns {
 public:
  StandIns(SessionDir session, const SessionState& record, Backend& backend, Announce announce);

  /// Sets up what the policy needs. False if that has changed the record, so that the policy has to be loaded again.
  bool provide(const Policy& policy);
  void add_to(Survey& survey, const Policy& policy);
  /// Carries over what may be, and announces what is held. `guarded` are the guarded files that exist.
  void drain_events(const Policy& policy, const std::set<std::string>& guarded);
  /// Whether commands may see something else than the real files at or below a path.
  bool differs_at(const Policy& policy, const std::string& path) const;
  /// Once no job is left.
  void finish();

 private:
  void announce_layered(const Policy& policy, const Strings& changed);
  void add_redacted(Survey& survey, const Policy& policy);

  SessionDir session_;
  std::string project_;
  std::string home_;
  std::string temp_;
  std::map<std::string, std::string> redacted_stamps_;
  Backend& backend_;
  Announce announce_;
  LayerWatch layers_;
  std::optional<PrivateCaches> caches_;
  GitConfigMirror git_configs_;
  std::optional<GitDrift> drift_;
  std::set<std::string> told_of_;  ///< layered places that are announced only once
};

}  // namespace cordon
