#pragma once

#include <vector>

#include "policy/policy.hpp"
#include "session/state.hpp"

namespace cordon {

/// One thing that `cordon check` has found.
struct Finding {
  std::string text;
  std::optional<Access> access = {};  ///< What to allow, or for an exposed credential what to deny.
  std::string command = {};           ///< What to run, if no grant helps.
  bool needs_care = false;            ///< It sends a credential to a host that only the project names.
};

/// What the project and the user's set-up need, and the policy refuses. `dropped` are the variables that it drops.
std::vector<Finding> find_needs(const SessionState& record, const Policy& policy, const Strings& dropped);
/// The credentials that the policy leaves readable.
std::vector<Finding> find_exposed(const SessionState& record, const Policy& policy);

}  // namespace cordon
