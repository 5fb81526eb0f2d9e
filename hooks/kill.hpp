#pragma once

#include "os/text.hpp"

namespace cordon {

/// kill(1) for backends where a call cannot signal the jobs of another: see supervisor/signal_broker.hpp.
int kill_through_supervisor(const std::string& temp, const Strings& arguments);

}  // namespace cordon
