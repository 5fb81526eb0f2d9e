#pragma once

#include <string>
#include <vector>

#include "sandbox/survey.hpp"

namespace cordon {

struct SeatbeltCall {
  std::string temp;
  std::string session;  ///< letters and digits that name the session in marks and log tags
  uint64_t call = 0;
  std::vector<uint16_t> loopback_ports = {};  ///< those that commands may connect to

  /// Mach services that do not exist. Whether a process may look one up tells whose job it is.
  std::string session_tag() const;
  std::string call_tag() const;
};

struct SeatbeltProfile {
  std::string text;  ///< holds no path and no pattern, only (param "NAME")
  std::vector<std::pair<std::string, std::string>> parameters;

  /// With the parameters written in as strings, for reading and for `sandbox-exec -f`.
  std::string standalone_text() const;
};

/// The caller adds one more parameter, TERMINAL: the call's pseudo-terminal, or /dev/null.
SeatbeltProfile seatbelt_profile(const Policy& policy, const Survey& survey, const SeatbeltCall& call);

}  // namespace cordon
