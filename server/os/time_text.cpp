#include "os/time_text.hpp"

#include <fmt/format.h>

#include <array>
#include <ctime>

#include "os/process.hpp"

namespace cordon {

std::string iso_time(int64_t ms) {
  const time_t seconds = ms / 1000;
  tm parts{};
  std::array<char, 32> text{};
  strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
  return fmt::format("{}.{:03}Z", text.data(), ms % 1000);
}

std::string local_time(int64_t ms) {
  const time_t seconds = ms / 1000;
  tm parts{};
  std::array<char, 16> text{};
  strftime(text.data(), text.size(), "%H:%M:%S", localtime_r(&seconds, &parts));
  return text.data();
}

std::string local_moment(int64_t ms) {
  const auto day_of = [](time_t seconds) {
    tm parts{};
    std::array<char, 16> text{};
    strftime(text.data(), text.size(), "%Y-%m-%d ", localtime_r(&seconds, &parts));
    return std::string(text.data());
  };
  return (day_of(ms / 1000) == day_of(now_ms() / 1000) ? "" : day_of(ms / 1000)) + local_time(ms);
}

std::optional<int64_t> parse_iso_time(const std::string& text) {
  tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  // Later ones do not fit into OTLP's nanoseconds.
  if (rest == nullptr || parts.tm_year < 70 || parts.tm_year > 350) return std::nullopt;
  return int64_t{1000} * timegm(&parts) +
         (*rest == '.' ? parse_number(std::string_view(rest + 1).substr(0, 3)).value_or(0) : 0);
}

}  // namespace cordon
