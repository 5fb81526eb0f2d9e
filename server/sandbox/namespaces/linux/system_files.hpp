#pragma once

#include "os/text.hpp"

namespace cordon {

/// Writes the versions of the system's files that commands see instead of the real ones. Returns, for each such file,
/// the name of its version in `temp`.
Variables write_own_system_files(const std::string& temp);

}  // namespace cordon
