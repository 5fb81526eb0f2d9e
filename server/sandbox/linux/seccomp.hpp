#pragma once

#include "protocol/launch_plan.hpp"

namespace cordon {

/// A BPF program. It is built once, and each call only loads it.
const std::string& seccomp_filter(const FilterOptions& options);

}  // namespace cordon
