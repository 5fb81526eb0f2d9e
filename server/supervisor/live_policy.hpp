#pragma once

#include "egress/egress.hpp"
#include "supervisor/checkpointer.hpp"
#include "supervisor/layers.hpp"
#include "supervisor/limiter.hpp"
#include "supervisor/path_guard.hpp"

namespace cordon {

/// The policy that is in force. Whenever it changes, this puts it into effect in every part that depends on it.
class LivePolicy {
 public:
  struct Parts {
    PolicyCache& cache;
    CeilingAudit& audit;
    Backend& backend;
    CallTable& calls;
    Notifier& notifier;
    PathGuard& guard;
    Layers& layers;
    Checkpointer& checkpointer;
    Limiter& limiter;
    Egress& egress;
  };
  explicit LivePolicy(const Parts& parts) : parts_(parts) {}

  /// Throws, with the network closed, if it cannot be loaded: there is no falling back on an older one.
  /// The result is good until the next call or wait.
  const LoadedPolicy& current();
  /// The first policy has the guard look through the whole project. This lets the checkpoint do the same meanwhile.
  Async<> begin_first_checkpoint();
  /// Sweeps, and puts the rules into effect that the sweep calls for.
  void sweep(Thoroughness thoroughness);
  /// For when a call that holds more than the policy has begun or ended.
  void update_egress(const std::string& spared_host = "");

  /// Whether the policy has yet to learn the user's package registries. Until then it allows none of them.
  bool lacks_registries() const;
  Async<> learn_registries();

  /// The agent is about to take in content. Taints the session if the policy says so for this `source`.
  /// The call that brings it in may finish its business with `host`.
  void take_in(TaintSource source, const std::string& what, const std::string& host = "");

 private:
  void reload(const std::string& spared_host = "");
  bool recall_registries();

  Parts parts_;
  Turn learning_;
};

}  // namespace cordon
