#pragma once

#include "policy/policy.hpp"

namespace cordon {

/// A global git configuration whose `includeIf "gitdir:…"` sections hold as they do outside, although HOME names a
/// private home and the project may be a clone.
std::string with_real_places_in_conditions(std::string git_config, const Policy& policy);

}  // namespace cordon
