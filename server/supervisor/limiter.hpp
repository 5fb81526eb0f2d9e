#pragma once

#include <map>
#include <optional>

#include "loop/waiting.hpp"
#include "loop/workers.hpp"
#include "protocol/control.hpp"
#include "sandbox/backend.hpp"
#include "sandbox/cgroup.hpp"
#include "supervisor/notifier.hpp"

namespace cordon {

/// Holds a session to its limits: by a cgroup, else by rlimits, and by watching where neither can.
class Limiter {
 public:
  Limiter(SessionDir session, std::string temp, Backend& backend, Notifier& notifier)
      : session_(std::move(session)), temp_(std::move(temp)), backend_(backend), notifier_(notifier) {}

  void set_limits(const Limits& limits);
  CallLimits for_call() const;
  std::vector<LimitStatus> status() const;

  /// Stops the session's jobs if they are past a limit that is watched. Only a thorough look always measures.
  Async<> enforce(Thoroughness thoroughness);
  /// Journals and explains the limits that a call has run into, going by the cgroup's counters or else by its output.
  Strings explain(const std::string& output);
  void finish() { cgroup_.reset(); }

 private:
  int64_t value_of(LimitKind limit) const;
  Enforcer enforcer_of(LimitKind limit) const;
  Async<bool> temp_has_grown_too_large();
  std::string report(LimitKind limit, const std::string& outcome);

  SessionDir session_;
  std::string temp_;
  Backend& backend_;
  Notifier& notifier_;
  Limits limits_;
  std::optional<Cgroup> cgroup_;
  int64_t temp_bytes_ = 0;
  int64_t next_measure_ = 0;
  std::map<LimitKind, int64_t> events_;
  Turn measuring_;
  Workers worker_{1};
};

}  // namespace cordon
