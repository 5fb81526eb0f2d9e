#pragma once

// The supervisor's side of a backend. The calling process's side is launch.hpp.

#include "sandbox/backend_kind.hpp"
#include "sandbox/layer_place.hpp"
#include "sandbox/lender.hpp"

namespace cordon {

/// A confined process.
struct Job {
  int pid = 0;  ///< Its id as confined commands see it.
  CallId call = 0;
  std::string command;
  bool among_hosts = false;  ///< Its pid is one of the machine's, where other jobs have the session's.
};

/// No method has a default, so a new backend cannot inherit a lax one.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const BackendKind& kind() const = 0;
  /// Those of its kind, less what this session has found missing.
  virtual Capabilities capabilities() const = 0;
  /// The mechanisms in force, in words.
  virtual std::string summary() const = 0;
  /// What ends the session's denials in the system log. It is empty if there is no such log.
  virtual std::string log_tag() const = 0;
  virtual bool alive() const = 0;

  /// Mounts a layer over `root`, for as long as the session lasts. Throws if that is impossible.
  virtual void open_layer(const std::string& root, const LayerPlace& place) = 0;
  /// Null unless its network is NetworkSupport::Private.
  virtual PrivateNetwork* private_network() = 0;
  /// For a new container engine. Null if its capabilities have a reason against containers.
  virtual std::unique_ptr<Lender> new_lender() = 0;

  /// Throws if the policy cannot be enforced.
  virtual LaunchPlan plan(const Policy& policy, Survey survey, CallId call) = 0;
  /// Those of the latest plan.
  virtual Pins pins() const = 0;
  /// The call gets this plan, which is the latest. What is kept from an earlier call may take the place of some of it.
  virtual void admit(CallId call, LaunchPlan& plan) = 0;
  /// Drops what it remembers from earlier plans: the policy has changed, or a call could not be confined.
  virtual void plan_afresh() = 0;
  /// Whatever it keeps in the session's temp directory is gone.
  virtual void restore_temp_files() = 0;
  virtual void call_started(CallId call, SharedFd mount_namespace) = 0;
  /// These calls have no process left.
  virtual void forget(const std::vector<CallId>& calls) = 0;
  /// Lets go of what it has kept for the next call, if that can no longer serve.
  virtual void drop_outdated() = 0;

  // These two do nothing unless it updates running jobs.
  /// Guards again, for a running call, files that were replaced from outside.
  virtual void guard_again(CallId call, const Policy& policy, const Strings& paths) = 0;
  /// Takes from a running call those of these sockets that the policy does not allow.
  virtual void withdraw_sockets(CallId call, const Policy& policy, const Strings& paths) = 0;

  /// Changes what a running call sees at protected paths. Throws unless it has own versions.
  virtual void show(CallId call, const std::vector<OwnMount>& mounts) = 0;

  virtual std::vector<Job> jobs() = 0;
  /// Whether no confined process is left.
  virtual bool idle() = 0;
  virtual void signal(const Job& job, int number) = 0;
  virtual void signal_all(int number) = 0;
};

}  // namespace cordon
