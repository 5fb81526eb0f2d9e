#include "mac/requests.hpp"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/resource.h>

#include "mac/trapped.hpp"
#include "os/file.hpp"
#include "os/socket.hpp"

namespace cordon::test {
namespace {

Fd connect_to_kernel() {
  Fd socket = connect_unix(std::string(kStandInDirectory) + kKernelSocket);
  if (!socket) fail_errno("this program runs only under mac-kernel");
  return socket;
}

/// Returns the listener. Messages on `handover` pass, or nobody could be sent it.
Fd load_filter(int handover) {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  const auto add = [&](uint32_t action, int call, const std::vector<scmp_arg_cmp>& conditions = {}) {
    if (seccomp_rule_add_array(filter.get(), action, call, static_cast<unsigned>(conditions.size()),
                               conditions.data()) != 0)
      fail("cannot filter system call {}", call);
  };
  seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_TSYNC, 1);
  seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_SSB, 1);
  for (const auto& [name, shape] : trapped_calls()) {
    std::vector<scmp_arg_cmp> conditions;
    if (name == "sendto") conditions = {{4, SCMP_CMP_NE, 0, 0}};
    if (name == "sendmsg") conditions = {{0, SCMP_CMP_NE, static_cast<scmp_datum_t>(handover), 0}};
    add(SCMP_ACT_NOTIFY, seccomp_syscall_resolve_name(name.c_str()), conditions);
  }
  // A Mac has none of these, and each would get past the judged calls.
  constexpr int kFchmodat2 = 452;
  for (const int call : {SCMP_SYS(io_uring_setup), SCMP_SYS(unshare), SCMP_SYS(setns), SCMP_SYS(mount),
                         SCMP_SYS(umount2), SCMP_SYS(open_by_handle_at), SCMP_SYS(pidfd_open), SCMP_SYS(utime),
                         SCMP_SYS(utimes), SCMP_SYS(futimesat), kFchmodat2})
    add(SCMP_ACT_ERRNO(ENOSYS), call);
  add(SCMP_ACT_ERRNO(EPERM), SCMP_SYS(prlimit64), {{0, SCMP_CMP_NE, 0, 0}, {2, SCMP_CMP_NE, 0, 0}});
  add(SCMP_ACT_ERRNO(EPERM), SCMP_SYS(prlimit64), {{1, SCMP_CMP_EQ, RLIMIT_LOCKS, 0}, {2, SCMP_CMP_NE, 0, 0}});
  if (seccomp_load(filter.get()) != 0) fail("cannot load the filter");
  return Fd(seccomp_notify_fd(filter.get()));
}

}  // namespace

Strings current_faults() { return split(read_file(std::string(kStandInDirectory) + kFaults).value_or(""), '\n'); }

bool has_fault(const std::string& name) {
  const Strings faults = current_faults();
  return std::count(faults.begin(), faults.end(), name) > 0;
}

uint64_t sandbox_of(pid_t pid) {
  rlimit limit{};
  return prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0 || limit.rlim_max == RLIM_INFINITY ? 0 : limit.rlim_max;
}

void enter_profile(const Enter& request) {
  if (sandbox_of(0) != 0) fail("sandbox_apply: Operation not permitted");
  // No program that runs here uses so high a number.
  constexpr int kHandover = 1000;
  Channel kernel{Fd(fcntl(connect_to_kernel().get(), F_DUPFD_CLOEXEC, kHandover))};
  kernel.send(encode(KernelRequest(request)));
  const auto entered = decode<Entered>(kernel.receive().value());
  if (!entered.problem.empty()) throw Error(entered.problem);
  const rlimit tag{entered.sandbox, entered.sandbox};
  check(setrlimit(RLIMIT_LOCKS, &tag), "cannot tag this process");
  kernel.send(encode(share(load_filter(kernel.fd()))));
}

int ask_kernel(const KernelRequest& request) {
  Channel kernel(connect_to_kernel());
  kernel.send(encode(request));
  return decode<int>(kernel.receive().value());
}

}  // namespace cordon::test
