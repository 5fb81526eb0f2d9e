#pragma once

#include <string>
#include <vector>

#include "protocol/launch_plan.hpp"

namespace cordon {

void apply_landlock(const LandlockRules& rules);

}  // namespace cordon
