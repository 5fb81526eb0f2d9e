#pragma once

#include "protocol/launch_plan.hpp"

namespace cordon {

/// Everything in a plan, as `policy show` prints it.
std::string describe(const LaunchPlan& plan);
std::string describe(const MountStep& step);

}  // namespace cordon
