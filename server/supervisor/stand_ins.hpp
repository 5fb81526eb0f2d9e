#pragma once

#include <optional>

#include "changes/git_config.hpp"
#include "changes/git_drift.hpp"
#include "changes/review/caches.hpp"
#include "changes/review/layer_watch.hpp"
#include "sandbox/backend.hpp"
#include "supervisor/announce.hpp"

namespace cordon {

/// What commands write instead of the real files: layers, private caches, and copies of configuration.
class StandIns {
 public:
  StandIns(Session session, const Record& record, Backend& backend, Announce announce);

  /// Sets up what the policy needs. False if that has changed the record, so that the policy has to be loaded again.
  bool provide(const Policy& policy);
  void add_to(Survey& survey, const Policy& policy);
  /// Carries over what may be, and announces what is held. `guarded` are the guarded files that exist.
  void catch_up(const Policy& policy, const std::set<std::string>& guarded);
  /// Whether commands may see something else than the real files at or below a path.
  bool differs_at(const Policy& policy, const std::string& path) const;
  /// Once no job is left.
  void finish();

 private:
  void announce_layered(const Policy& policy, const Strings& changed);
  void add_redacted(Survey& survey, const Policy& policy);

  Session session_;
  std::string project_;
  std::string home_;
  std::string temp_;
  std::map<std::string, std::string> redacted_stamps_;
  Backend& backend_;
  Announce announce_;
  LayerWatch layers_;
  std::optional<PrivateCaches> caches_;
  GitConfigs git_configs_;
  std::optional<GitDrift> drift_;
  std::set<std::string> told_of_;  ///< layered places that are announced only once
};

}  // namespace cordon
