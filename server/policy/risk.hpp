#pragma once

#include "policy/policy.hpp"

namespace cordon {

/// What the human should weigh before allowing this. Empty for an ordinary grant.
std::string risk_of(const Policy& policy, const Access& access);

}  // namespace cordon
