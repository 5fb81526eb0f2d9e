#pragma once

#include <string>

#include "policy/compile.hpp"

namespace cordon {

/// Reads a file that a profile redacts. `usual` is the path at which its tool usually finds it.
Inspection inspect_settings(const std::string& path, const std::string& usual, const std::string& home);

}  // namespace cordon
