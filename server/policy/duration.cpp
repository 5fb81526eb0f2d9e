#include "policy/duration.hpp"

#include <map>

#include "os/error.hpp"
#include "os/text.hpp"

namespace cordon {

int64_t parse_duration(const std::string& text) {
  static const std::map<std::string, int64_t> kSeconds = {{"s", 1},    {"sec", 1},   {"m", 60},   {"min", 60},
                                                          {"h", 3600}, {"hr", 3600}, {"d", 86400}};
  constexpr int64_t kLongest = int64_t{366} * 86400;
  constexpr const char* kDigits = "0123456789";
  int64_t seconds = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t unit = std::min(text.find_first_not_of(kDigits, at), text.size());
    const size_t next = std::min(text.find_first_of(kDigits, unit), text.size());
    const auto count = parse_number(text.substr(at, unit - at));
    const auto size = kSeconds.find(lower(text.substr(unit, next - unit)));
    if (!count || size == kSeconds.end() || *count > kLongest) {
      seconds = 0;
      break;
    }
    seconds += *count * size->second;
    at = next;
  }
  if (seconds <= 0 || seconds > kLongest)
    reject("\"{}\" is not a duration of up to a year, such as 90s, 10m or 1h30m", escape_controls(text));
  return seconds * 1000;
}

std::string format_duration(int64_t ms) {
  const int64_t seconds = (ms + 999) / 1000;
  const int64_t minutes = (seconds + 30) / 60;
  if (seconds < 120) return fmt::format("{}s", seconds);
  if (minutes < 60) return fmt::format("{}m", minutes);
  return minutes % 60 == 0 ? fmt::format("{}h", minutes / 60) : fmt::format("{}h{}m", minutes / 60, minutes % 60);
}

}  // namespace cordon
