#pragma once

#include "session/ceiling_audit.hpp"
#include "supervisor/admission.hpp"
#include "supervisor/branch_landing.hpp"
#include "supervisor/call_listeners.hpp"
#include "supervisor/clone_keeper.hpp"
#include "supervisor/containers.hpp"
#include "supervisor/git_settings.hpp"
#include "supervisor/git_upkeep.hpp"
#include "supervisor/live_policy.hpp"
#include "supervisor/new_checkouts.hpp"
#include "supervisor/redacted_copies.hpp"
#include "supervisor/ref_watch.hpp"
#include "supervisor/system_log.hpp"
#include "supervisor/withheld.hpp"

namespace cordon {

/// Everything that a live session consists of. Each part uses only those above it.
struct SessionParts {
  /// The session's record names this backend and its temp directory already.
  SessionParts(asio::io_context& loop, const SessionDir& directory, Backend& started);

  asio::io_context& io;
  SessionDir session;
  Backend& backend;
  PolicyCache cache;
  /// A listener's thread may outlive the other parts.
  std::shared_ptr<CeilingAudit> audit;
  CallTable calls;
  Notifier notifier;
  SelfTest self_test;
  PathGuard guard;
  OwnPlaces own;
  GitSettings settings;
  CallListeners listeners;
  SystemLog log;
  BranchLanding landing;
  RefWatch refs;
  NewCheckouts checkouts;
  Layers layers;
  CloneKeeper clone;
  RedactedCopies redacted;
  GitUpkeep git;
  Checkpointer checkpointer;
  Limiter limiter;
  Withheld withheld;
  Egress egress;  ///< It also calls back into the policy, to taint the session.
  LivePolicy policy;
  Containers containers;  ///< The guard calls back into it, to stop the engine.
  bool ending = false;
  std::function<void()> on_temp_restored;

 private:
  EgressOwner egress_owner();
};

/// Stores that the session runs on this backend, with this temp directory.
void record_backend(const SessionDir& session, const BackendKind& kind, const std::string& temp);

}  // namespace cordon
