#pragma once

#include "verbs/verbs.hpp"

namespace cordon {

/// `cordon check`: what a new session in the current directory would run into. An empty `profile` means the usual one.
Reply check_project(const std::string& profile);

}  // namespace cordon
