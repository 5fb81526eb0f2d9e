#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

namespace cordon {

constexpr int kExitUsage = 2;
constexpr int kExitNotConfined = 125;

/// A failure whose message is fit to show: what happened, the cause and, where there is one, the fix.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, int exit_status = kExitNotConfined, int errno_value = 0)
      : std::runtime_error(message), status(exit_status), code(errno_value) {}
  int status;
  int code;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// For wrong usage and bad profiles.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...), kExitUsage);
}

/// Throws the message, followed by what errno says.
template <typename... Args>
[[noreturn]] void fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  const char* fix = code == ENOSPC || code == EDQUOT ? " (free some space, then try again)" : "";
  throw Error(fmt::format(format, std::forward<Args>(args)...) + ": " + std::strerror(code) + fix, kExitNotConfined,
              code);
}

/// Passes on a system call's result, or throws if it is negative.
template <typename Result, typename... Args>
Result check(Result result, fmt::format_string<Args...> format, Args&&... args) {
  if (result < 0) fail_errno(format, std::forward<Args>(args)...);
  return result;
}

/// Repeats a system call that a signal interrupted.
template <typename Call>
auto retry(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace cordon
