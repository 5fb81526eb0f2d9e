#pragma once

// How Linux stores deletions in an overlay's upper directory. Functions return false, with errno set, on failure.

#include <sys/stat.h>

#include <string>

namespace cordon {

/// A whiteout stands for a deleted name.
inline bool is_whiteout(const struct stat& info) { return S_ISCHR(info.st_mode) && info.st_rdev == 0; }
bool make_whiteout(int directory, const std::string& name);

/// An opaque directory hides everything in the real one of that name.
bool is_opaque(int directory);
bool make_opaque(int directory);
bool make_transparent(int directory);
/// Turns a whiteout into an empty opaque directory, in one step.
bool open_up_whiteout(int directory, const std::string& name, unsigned mode);

}  // namespace cordon
