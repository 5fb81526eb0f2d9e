#include "sandbox/launch.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "os/error.hpp"
#include "os/platform.hpp"
#include "sandbox/landlock/linux/ruleset.hpp"
#include "sandbox/linux/privileges.hpp"
#include "sandbox/namespaces/linux/mounts.hpp"
#include "sandbox/namespaces/plan.hpp"

namespace cordon {
namespace {

/// Returns the call's mount namespace, if that is new.
Fd enter_namespaces(const NamespacePlan& plan) {
  check(setns(plan.init->get(), CLONE_NEWNET | CLONE_NEWIPC), "cannot join the session's namespaces");
  check(setns(plan.session_mounts->get(), CLONE_NEWNS), "cannot join the session's mount namespace");
  for (const auto& view : plan.layer_views) refresh_layer(view);
  if (plan.kept_mounts) {
    check(setns(plan.kept_mounts->get(), CLONE_NEWNS), "cannot join the call's mount namespace");
    return {};
  }
  check(unshare(CLONE_NEWNS), "cannot create a mount namespace");
  // The machine's /proc lies beneath the session's. The user namespace still keeps the memory, files and environment of
  // the machine's processes out of reach.
  if (plan.host_processes) check(umount2("/proc", MNT_DETACH), "cannot uncover the host's processes");
  apply_mounts(plan);
  return Fd(check(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC), "cannot open the call's mount namespace"));
}

void take_tag(rlim_t tag) {
  const rlimit limit{tag, tag};
  check(setrlimit(RLIMIT_LOCKS, &limit), "cannot tag the command as the session's (is `ulimit -Hx` unlimited?)");
}

/// Null if there can be none. The traps are a filter of their own, so that none of them can outrank a refusal.
SharedFd start_listening(const std::string& traps) {
  if (traps.empty()) return nullptr;
  // From Linux 5.19, a signal no longer interrupts a call that the listener is carrying out.
  constexpr unsigned long kWaitKillable = 1 << 5;
  Fd listener(load_filter(traps, SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillable));
  if (!listener && errno == EINVAL) listener = Fd(load_filter(traps, SECCOMP_FILTER_FLAG_NEW_LISTENER));
  if (!listener && errno != EBUSY) fail_errno("cannot load the system-call filter");
  return listener ? share(std::move(listener)) : nullptr;
}

void restrict_process(const LandlockRules& landlock, const SystemCallFilter& filter, Fd mounts, const Launch& launch) {
  close_descriptors(STDERR_FILENO + 1,
                    {launch.confined_fd, launch.report_fd, mounts ? mounts.get() : launch.report_fd});
  drop_capabilities();
  apply_landlock(landlock);
  check(load_filter(filter.program), "cannot load the system-call filter");
  launch.report(mounts ? share(std::move(mounts)) : nullptr, start_listening(filter.traps));
  close(launch.report_fd);
  // It comes last, because the directory may be the session's own version of a protected one.
  check(chdir(launch.directory.c_str()), "the working directory {} is out of the sandbox's reach",
        escape_controls(launch.directory));
}

}  // namespace

void join_session(const LaunchPlan& plan) {
  if (const auto* own = std::get_if<NamespacePlan>(&plan))
    check(setns(own->init->get(), CLONE_NEWUSER | (own->host_processes ? 0 : CLONE_NEWPID)),
          "cannot join the session's namespaces");
  // Until it runs the command, the child holds the unfiltered environment where the session's jobs can see it.
  check(prctl(PR_SET_DUMPABLE, 0), "cannot protect this process from the session's jobs");
}

void enter_sandbox(const LaunchPlan& plan, const Launch& launch) {
  std::visit(Cases{[&](const NamespacePlan& own) {
                     restrict_process(own.landlock, own.filter, enter_namespaces(own), launch);
                   },
                   [&](const LandlockPlan& own) {
                     take_tag(own.tag);
                     restrict_process(own.landlock, own.filter, {}, launch);
                   },
                   [](const SeatbeltPlan&) { fail("Linux cannot carry out a plan for Seatbelt"); }},
             plan);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  run_command(launch.command, launch.environment, launch.confined_fd);
}

bool is_confined() {
  if (prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER) return false;
  // Only a session's own /dev has this. Without namespaces, only Cordon's filter refuses to set a limit to what it is.
  if (access(kUnreadableFile, F_OK) == 0) return true;
  rlimit tag{};
  return getrlimit(RLIMIT_LOCKS, &tag) == 0 && tag.rlim_max >> 61 == 1 && setrlimit(RLIMIT_LOCKS, &tag) != 0;
}

PseudoTerminal open_pseudo_terminal(const LaunchPlan& plan) {
  const auto* own = std::get_if<NamespacePlan>(&plan);
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd master(own != nullptr ? openat(own->terminals->get(), "ptmx", kFlags) : open("/dev/ptmx", kFlags));
  int locked = 0;
  if (!master || ioctl(master.get(), TIOCSPTLCK, &locked) != 0) fail_errno("cannot open a pseudo-terminal");
  Fd slave(check(ioctl(master.get(), TIOCGPTPEER, kFlags), "cannot open a pseudo-terminal"));
  return {std::move(master), std::move(slave)};
}

}  // namespace cordon
