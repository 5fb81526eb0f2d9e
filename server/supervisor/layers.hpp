#pragma once

#include "supervisor/notifier.hpp"
#include "supervisor/policy_cache.hpp"
#include "workspace/review/layer_watch.hpp"
#include "workspace/review/private_home.hpp"

namespace cordon {

/// What commands write instead of the real files: the layers, or a private home and caches where the home cannot have
/// one.
class Layers {
 public:
  Layers(PolicyCache& cache, Backend& backend, Notifier& notifier)
      : cache_(cache), backend_(backend), notifier_(notifier), watch_(cache.record().home) {}

  /// Sets up what the policy needs. If that changes the record, the cache is invalidated.
  void provide(const Policy& policy);
  /// Notes and announces what the layers have taken up. `call` is the latest.
  void drain_events(const Policy& policy, CallId call);
  /// Whether commands may see something else than the real files at or below a path.
  bool differs_at(const Policy& policy, const std::string& path) const;
  /// Hands the caches on. No job may be left.
  void finish();

 private:
  void claim_caches(const Policy& policy);
  void refresh_home(CallId call);
  Strings without_installs(Strings paths, const Policy& policy, CallId call);
  const Layer* find(const std::string& root) const;

  PolicyCache& cache_;
  Backend& backend_;
  Notifier& notifier_;
  LayerWatch watch_;
  std::optional<Layer> cloned_;  ///< The project's, where a CloneKeeper fills it.
  std::optional<PrivateCaches> caches_;
  PolicyPtr linked_for_;
  std::optional<PrivateHome> home_;
  std::optional<CallId> told_of_installs_;
  bool took_installs_ = false;     ///< The private home will take them for news.
  std::set<std::string> told_of_;  ///< The layered places that are announced only once.
};

}  // namespace cordon
