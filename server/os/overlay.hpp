#pragma once

// How a layer's upper directory stores deletions. Functions return false, with errno set, on failure.

#include <sys/stat.h>

#include <string>

namespace cordon {

constexpr const char* kOpaqueAttribute = "user.overlay.opaque";

/// A whiteout stands for a deleted name.
bool is_whiteout(const struct stat& info);
bool make_whiteout(int directory, const std::string& name);

/// An opaque directory hides everything in the real one of that name.
bool is_opaque(int directory);
bool make_opaque(int directory);
bool make_transparent(int directory);
/// Turns a whiteout or a file into an empty opaque directory, in one step.
bool put_opaque_directory(int directory, const std::string& name, unsigned mode);

}  // namespace cordon
