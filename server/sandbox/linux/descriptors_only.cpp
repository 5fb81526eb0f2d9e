#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>

#include "os/error.hpp"
#include "sandbox/linux/privileges.hpp"
#include "sandbox/system.hpp"

namespace cordon {

// An allow-list needs neither namespaces nor Landlock, so it holds on every kernel on which a backend runs. Nothing on
// it takes a path, makes or aims a socket, starts a process, or reaches another one.
void confine_to_descriptors() {
  // Programs of the same user can then not read its memory, and no core file holds it.
  check(prctl(PR_SET_DUMPABLE, 0), "cannot protect this process");
  check(prctl(PR_SET_PDEATHSIG, SIGKILL), "cannot tie this process to its parent");
  prctl(PR_SET_NAME, "cordon-gateway");
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  const auto require = [](int result) {
    if (result < 0) fail("cannot load the system-call filter: {}", std::strerror(-result));
  };
  const auto allow = [&](const char* call, std::initializer_list<scmp_arg_cmp> when = {}) {
    require(seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(call),
                                   static_cast<unsigned>(when.size()), when.begin()));
  };
  const auto is = [](unsigned argument, uint64_t value) {
    return scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, 0xffffffff, value};
  };
  const auto lacks = [](unsigned argument, uint64_t flag) {
    return scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, flag, 0};
  };

  for (const char* call :
       {"read",           "readv",           "write",  "writev",        "recvfrom",     "recvmsg",   "splice",
        "pipe2",          "shutdown",        "close",  "poll",          "ppoll",        "epoll_ctl", "epoll_wait",
        "epoll_pwait",    "timerfd_settime", "brk",    "munmap",        "mremap",       "madvise",   "futex",
        "getrandom",      "getpid",          "gettid", "clock_gettime", "gettimeofday", "time",      "rt_sigreturn",
        "rt_sigprocmask", "restart_syscall", "exit",   "exit_group"})
    allow(call);
  // AddressSanitizer asks for this at each exception.
  allow("sigaltstack");
  for (const char* call : {"mmap", "mprotect"}) allow(call, {lacks(2, PROT_EXEC)});
  // With this flag, sending would also connect. There is no sendmsg, which could pass descriptors on.
  allow("sendto", {lacks(3, MSG_FASTOPEN)});
  allow("ioctl", {is(1, FIONBIO)});
  for (const uint64_t command : {F_SETFD, F_SETPIPE_SZ}) allow("fcntl", {is(1, command)});
  for (const uint64_t option : {SO_KEEPALIVE, SO_LINGER}) allow("setsockopt", {is(1, SOL_SOCKET), is(2, option)});
  allow("setsockopt", {is(1, IPPROTO_TCP), is(2, TCP_NODELAY)});
  // Before Linux 5.16 a filter also switches on a speculation barrier that slows down all the relaying.
  require(seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_SSB, 1));
  drop_capabilities();
  require(seccomp_load(filter.get()));
}

}  // namespace cordon
