#pragma once

#include "loop/streams.hpp"
#include "os/child.hpp"
#include "supervisor/notifier.hpp"
#include "supervisor/policy_cache.hpp"

namespace cordon {

/// One of Seatbelt's entries in the system log.
struct Denial {
  CallId call = 0;
  std::string program;
  std::string operation;
  std::string subject;
};

/// Takes a line of `log stream --style ndjson`.
std::optional<Denial> parse_denial(std::string_view line);

/// Explains a failed call from the system log, if nothing else has. The log lags, so this comes with the agent's next
/// event. A command can forge an entry, so one is only a hint about where to ask the policy.
class SystemLog {
 public:
  /// It does nothing unless the backend has a log tag.
  SystemLog(asio::io_context& io, PolicyCache& cache, Backend& backend, Notifier& notifier);

  void call_ended(CallId call, bool failed);
  /// The calls that have failed so far need no more explanation.
  void explained() { failed_.clear(); }
  void stop();

 private:
  void read_entries();
  void explain(CallId call, const Policy& policy);

  PolicyCache& cache_;
  Backend& backend_;
  Notifier& notifier_;
  Fd output_;
  Fd lifeline_;
  std::optional<Child> stream_;
  std::optional<OnReadable> watch_;
  asio::steady_timer timer_;
  std::string unread_;
  std::map<CallId, std::vector<Denial>> denials_;
  std::set<CallId> failed_;
  std::set<std::string> told_;
};

}  // namespace cordon
