#pragma once

#include <cstdint>
#include <string>

namespace cordon {

/// "10m", "1h30m", "90s", in milliseconds.
int64_t parse_duration(const std::string& text);
std::string format_duration(int64_t ms);

}  // namespace cordon
