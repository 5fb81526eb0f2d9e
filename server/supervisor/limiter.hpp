#pragma once

#include <map>
#include <optional>

#include "guard/monitor.hpp"
#include "loop/waiting.hpp"
#include "loop/workers.hpp"
#include "protocol/control.hpp"
#include "sandbox/backend.hpp"
#include "sandbox/cgroup.hpp"
#include "session/directory.hpp"

namespace cordon {

/// Holds a session to its limits: by a cgroup, else by rlimits, and by watching where neither can.
class Limiter {
 public:
  Limiter(SessionDir session, std::string temp, Backend& backend)
      : session_(std::move(session)), temp_(std::move(temp)), backend_(backend) {}

  void set_limits(const Limits& limits);
  CallLimits for_call() const;
  std::vector<LimitStatus> status() const;

  /// Stops the session's jobs if they are past a limit that is watched, and returns the explanation.
  /// Only a thorough look always measures.
  Async<std::string> enforce(Thoroughness thoroughness);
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
  Limits limits_;
  std::optional<Cgroup> cgroup_;
  int64_t temp_bytes_ = 0;
  int64_t next_measure_ = 0;
  std::map<LimitKind, int64_t> events_;
  Turn measuring_;
  Workers worker_{1};
};

}  // namespace cordon
