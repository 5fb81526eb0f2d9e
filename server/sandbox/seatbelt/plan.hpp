#pragma once

#include <set>
#include <string>

#include "sandbox/seatbelt/profile_text.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

struct SeatbeltCall {
  std::string temp;
  std::string session;  ///< Letters and digits that name the session in tags and in the log.
  uint64_t call = 0;
  std::set<uint16_t> job_ports = {};  ///< The session's jobs listen on these, and none of the user's other processes.

  /// Mach services that do not exist. Whether a process may look one up tells whose job it is.
  std::string session_tag() const;
  std::string call_tag() const;
};

SeatbeltPlan plan_seatbelt(const Policy& policy, const Survey& survey, const SeatbeltCall& call);
/// The rules that open TCP on every loopback port but these. Seatbelt may drop a denial, so the call has to try each.
std::string loopback_rules(const std::set<uint16_t>& closed);

}  // namespace cordon
