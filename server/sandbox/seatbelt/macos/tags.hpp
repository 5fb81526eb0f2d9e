#pragma once

#include <sys/types.h>

#include <string>

// In libSystem, but in no public header.
extern "C" {
int sandbox_check(pid_t pid, const char* operation, int filter, ...);
extern const int SANDBOX_CHECK_NO_REPORT;
}

namespace cordon {

/// A profile tags its processes by letting them look up Mach services that do not exist.
inline bool may_look_up(pid_t pid, const std::string& service) {
  constexpr int kGlobalNameFilter = 2;
  return sandbox_check(pid, "mach-lookup", kGlobalNameFilter | SANDBOX_CHECK_NO_REPORT, service.c_str()) == 0;
}

}  // namespace cordon
