#pragma once

namespace cordon {

/// The part of the per-user temp directory that sessions may write. DIRHELPER_USER_DIR_SUFFIX leads Foundation there.
constexpr const char* kUserTempSuffix = "cordon";

}  // namespace cordon
