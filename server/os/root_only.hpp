#pragma once

#include <string>

namespace cordon {

/// Why someone other than root could change what is at `path`, or where that leads. Empty if nobody could.
std::string why_not_roots_alone(const std::string& path);

}  // namespace cordon
