#pragma once

#include <cstdint>
#include <string>

namespace cordon {

/// The stamp of a file that was changed at some time between the base's `since` and Cordon's look at it.
constexpr const char* kChangedMeanwhile = "changed meanwhile";
/// A stamp that no file has, for a version that is known to be out of date.
constexpr const char* kOutOfDate = "out of date";

/// What a real file was like when a held version of it began. If it is no longer so, they are merged or they conflict.
struct Base {
  int64_t since = 0;  ///< The held version is no older than this, in nanoseconds.
  std::string stamp;
};

/// The same for two versions of a file that are as good as each other.
std::string version_stamp(const std::string& file);
/// Whether the stamp is of a file that was last changed at that time or before.
bool stamped_by(const std::string& stamp, int64_t time);

}  // namespace cordon
