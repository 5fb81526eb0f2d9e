#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cordon {

std::string iso_time(int64_t ms);
/// The "time" of an entry, in milliseconds since 1970. Nothing if it is no time.
std::optional<int64_t> parse_iso_time(const std::string& text);
/// The time of day, in the user's zone.
std::string local_time(int64_t ms);
/// The same, with the date unless that is today.
std::string local_moment(int64_t ms);

}  // namespace cordon
