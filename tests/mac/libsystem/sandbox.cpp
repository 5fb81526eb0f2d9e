// libsandbox, by way of the stand-in kernel.

#include <cstdarg>
#include <cstring>

#include "mac/requests.hpp"

using namespace cordon;

extern "C" {

extern const int SANDBOX_CHECK_NO_REPORT = 0x40000000;

/// Without an operation, it says whether the process is in a sandbox. Otherwise 0 means that it is allowed.
int sandbox_check(pid_t pid, const char* operation, int filter, ...) {
  const uint64_t sandbox = test::has_fault("sandbox_check") && pid != getpid() ? 0 : test::sandbox_of(pid);
  if (sandbox == 0 || operation == nullptr) return sandbox == 0 ? 0 : 1;
  va_list rest;
  va_start(rest, filter);
  const std::string subject = filter == SANDBOX_CHECK_NO_REPORT ? "" : va_arg(rest, const char*);
  va_end(rest);
  return test::ask_kernel(test::Check{sandbox, operation, subject}) == 0 ? 0 : 1;
}

int sandbox_init(const char* profile, uint64_t /*flags*/, char** problem) {
  try {
    test::enter_profile({profile, {}});
    return 0;
  } catch (const Error& error) {
    *problem = strdup(error.what());
    return -1;
  }
}
}
