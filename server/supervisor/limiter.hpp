#pragma once

#include <optional>

#include "sandbox/backend.hpp"
#include "sandbox/cgroup.hpp"

namespace cordon {

/// Holds a session to its limits: by a cgroup, else by rlimits, and by watching where neither can.
class Limiter {
 public:
  Limiter(std::string temp, Backend& backend) : temp_(std::move(temp)), backend_(backend) {}

  void follow(const Limits& limits);
  /// What a call applies to itself.
  Json plan() const;
  /// Each limit, with what enforces it.
  Json status() const;
  /// The limit for which the jobs have to be stopped. Empty if there is none.
  std::string exceeded(bool thorough);
  /// The limits that a call has run into, going by the cgroup's counters or else by its output.
  Strings hit(const std::string& output);

 private:
  bool has_process_rlimit() const;
  std::string describe(const char* key) const;

  std::string temp_;
  Backend& backend_;
  Limits limits_;
  std::optional<Cgroup> cgroup_;
  int64_t temp_bytes_ = 0;
  int64_t next_measure_ = 0;
  std::map<std::string, int64_t> events_;
};

}  // namespace cordon
