#pragma once

#include "session/requests.hpp"

namespace cordon {

struct FailedCommand {
  std::string output;
  std::string command;
  std::string directory;
};

/// The refusals behind a command's errors. One counts only if the policy refuses it and it would work outside.
/// `own_ports` are the loopback ports on which the session's servers appear.
std::vector<Refusal> refusals_behind(const FailedCommand& failed, const Policy& policy, const SessionState& record,
                                     const std::set<uint16_t>& own_ports);

/// The narrowest place that a grant has to open for a write to `path` to work, and its shape.
std::pair<std::string, std::string> place_to_write(const Policy& policy, const std::string& path, bool directory);

}  // namespace cordon
