// Linked into every program of a sanitized build. Options in the environment would not do: the tests start with an
// empty one. Reports go to files, where tests/run looks for them, because nobody reads a supervisor's stderr.

#include <sanitizer/lsan_interface.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>

namespace {

const pid_t kProgram = getpid();

/// The leak checker starts a process that traces this one. That cannot work under a system-call filter, nor in a
/// process that has joined a session, and a forked child has lost the threads that own its memory.
void look_for_leaks() {
  if (getpid() == kProgram && prctl(PR_GET_SECCOMP) == 0 && prctl(PR_GET_DUMPABLE) == 1)
    __lsan_do_recoverable_leak_check();
}

const int kAtExit = std::atexit(look_for_leaks);

}  // namespace

extern "C" {
const char* __asan_default_options() { return "detect_leaks=1:leak_check_at_exit=0:log_path=/tmp/cordon-sanitizer"; }
const char* __ubsan_default_options() { return "print_stacktrace=1:log_path=/tmp/cordon-sanitizer"; }

// The supervisor ends this way.
[[noreturn]] void __real__exit(int status);
[[noreturn]] void __wrap__exit(int status) {
  look_for_leaks();
  __real__exit(status);
}
}
