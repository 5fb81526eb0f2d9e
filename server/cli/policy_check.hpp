#pragma once

#include "verbs/verbs.hpp"

namespace cordon {

/// `ceiling` may name a file to compare it with.
Reply check_profile(const std::string& file, const std::string& ceiling);

}  // namespace cordon
