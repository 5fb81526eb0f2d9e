#pragma once

// The supervisor's side of a backend. The calling process's side is enter.hpp.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "os/json.hpp"
#include "policy/policy.hpp"
#include "sandbox/layer_place.hpp"
#include "sandbox/private_network.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

using CallId = uint64_t;

/// A confined process.
struct Job {
  int pid = 0;  ///< as confined commands see it
  CallId call = 0;
  std::string command;
  bool among_hosts = false;  ///< it has a pid of the host's, where other jobs have the session's
};

/// Something that a backend cannot enforce, or cannot offer, on this machine.
struct Gap {
  std::string id;
  std::string text;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  /// The mechanisms in force.
  virtual std::string summary() const = 0;
  virtual std::vector<Gap> gaps() const = 0;
  /// Whether the kernel refuses changes to protected files inside a writable tree.
  virtual bool guards_inside_writable() const { return true; }
  /// Whether one call may signal the jobs of another. If not, the supervisor does it on request.
  virtual bool signals_across_calls() const = 0;

  /// What enter.hpp needs to confine one call. Throws if the policy cannot be enforced.
  virtual Json plan(const Policy& policy, Survey survey, CallId call) = 0;
  /// Mounts a layer over `root`, for as long as the session lasts. Throws if that is impossible.
  virtual void open_layer(const std::string& root, const LayerPlace& place);
  /// Null where the session shares the host's network.
  virtual PrivateNetwork* private_network() { return nullptr; }
  /// Lets later calls connect to the gateway's port. False if they could not be held to it.
  virtual bool admit_gateway(uint16_t /*port*/) { return true; }
  virtual bool alive() const { return true; }
  virtual std::vector<int> descriptors() const { return {}; }
  /// Takes the descriptors that the call sent once it was confined.
  virtual void call_started(CallId /*call*/, std::vector<Fd>&& /*handles*/) {}
  /// Drops what it remembers from earlier plans: the policy has changed, or a call could not be confined.
  virtual void plan_afresh() {}
  virtual void forget(const std::vector<CallId>& /*calls*/) {}
  /// Guards again, for a running call, files that were replaced from outside.
  virtual void guard_again(CallId /*call*/, const Policy& /*policy*/, const Strings& /*paths*/) {}

  /// Takes from a running call those of these sockets that the policy does not allow, where the backend can.
  virtual void withdraw_sockets(CallId /*call*/, const Policy& /*policy*/, const Strings& /*paths*/) {}

  virtual std::vector<Job> jobs() = 0;
  /// Whether no confined process is left.
  virtual bool idle() = 0;
  virtual void signal(const Job& job, int number) = 0;
  virtual void signal_all(int number) = 0;
};

/// The strongest backend that works here, or the one named in `required`. Throws if there is none.
/// `temp` is the session's temp directory, and `identity` is the same for every supervisor of the session.
std::unique_ptr<Backend> start_backend(const std::string& required, const std::string& temp,
                                       const std::string& identity);

/// The rules that a backend adds to every policy, on any OS.
std::vector<BuiltinRule> backend_rules(const std::string& backend, const std::string& temp);
/// The backend that this OS uses when nothing stands in the way.
std::string native_backend();
/// A backend's plan as text, on any OS.
std::string describe_plan(const std::string& backend, const Policy& policy, const Survey& survey,
                          const std::string& temp);

}  // namespace cordon
