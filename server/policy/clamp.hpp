#pragma once

#include "policy/policy.hpp"

namespace cordon {

/// Allows nothing that either refuses. The file rules are rewritten, because each backend plans from them. The
/// verdicts on hosts and names ask the ceiling, which the result carries.
Policy clamp(Policy wanted, const Ceiling& ceiling);

}  // namespace cordon
