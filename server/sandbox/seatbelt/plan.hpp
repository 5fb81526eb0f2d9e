#pragma once

#include <string>
#include <vector>

#include "protocol/launch_plan.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

struct SeatbeltCall {
  std::string temp;
  std::string session;  ///< Letters and digits that name the session in tags and in the log.
  uint64_t call = 0;
  std::vector<uint16_t> loopback_ports = {};  ///< Commands may connect to these.

  /// Mach services that do not exist. Whether a process may look one up tells whose job it is.
  std::string session_tag() const;
  std::string call_tag() const;
};

SeatbeltPlan plan_seatbelt(const Policy& policy, const Survey& survey, const SeatbeltCall& call);
/// With the parameters written in as strings, for reading and for `sandbox-exec -f`.
std::string standalone_text(const SeatbeltPlan& plan);

}  // namespace cordon
