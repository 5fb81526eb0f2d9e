#pragma once

#include "policy/policy.hpp"
#include "session/state.hpp"

namespace cordon {

/// Fills in the record's package registries from the user's own tools and their configuration. It reads and runs
/// nothing that `policy` lets the agent write. Tools' answers are cached under `state`.
void find_registries(SessionState& record, const Policy& policy, const std::string& state);

}  // namespace cordon
