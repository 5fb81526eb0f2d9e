#include "sandbox/launch.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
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
#include "sandbox/namespaces/linux/mounts.hpp"

namespace cordon {
namespace {

constexpr size_t kHolder = 0;
constexpr size_t kTerminals = 1;

bool has_namespaces(const Message& grant) { return grant.body.at("plan").at("backend") == "linux"; }

bool among_hosts(const Message& grant) { return member(grant.body.at("plan"), "host_processes") == true; }

void enter_namespaces(const Message& grant, const ReportStart& report) {
  check(setns(grant.fds.at(kHolder).get(), CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC),
        "cannot join the session's namespaces");
  for (const Json& view : grant.body.at("plan").at("layers")) refresh_layer(view.get<std::string>());
  check(unshare(CLONE_NEWNS), "cannot create a mount namespace");
  // The host's /proc lies beneath the session's. The user namespace still keeps the memory, files and environment of
  // the host's processes out of reach.
  if (among_hosts(grant)) check(umount2("/proc", MNT_DETACH), "cannot uncover the host's processes");
  apply_mounts(grant.body.at("plan").at("mounts").get<std::vector<MountStep>>(), !among_hosts(grant));
  const Fd own(check(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC), "cannot open the call's mount namespace"));
  report({own.get()});
}

void take_tag(rlim_t mark) {
  const rlimit limit{mark, mark};
  check(setrlimit(RLIMIT_LOCKS, &limit), "cannot mark the command as the session's (is `ulimit -Hx` unlimited?)");
}

void drop_capabilities() {
  // With no_new_privs, exec cannot add to an empty permitted set, not even for root.
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot set no_new_privs");
  // Ends at the last one that the kernel knows, or at once for a process that may not change the set.
  for (int capability = 0; capability < 64 && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;) ++capability;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  check(syscall(SYS_capset, &header, none.data()), "cannot drop capabilities");
}

void load_filter(std::vector<uint8_t> bytes) {
  const sock_fprog program{static_cast<unsigned short>(bytes.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(bytes.data())};
  // Before Linux 5.16 a filter also switches on a speculation barrier that slows down the whole command.
  check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program),
        "cannot load the system-call filter");
}

}  // namespace

void join_session(const Message& grant) {
  if (has_namespaces(grant)) {
    check(setns(grant.fds.at(kHolder).get(), CLONE_NEWUSER | (among_hosts(grant) ? 0 : CLONE_NEWPID)),
          "cannot join the session's namespaces");
  }
  // Until it runs the command, the child holds the unfiltered environment where the session's jobs can see it.
  check(prctl(PR_SET_DUMPABLE, 0), "cannot protect this process from the session's jobs");
}

void enter_sandbox(const Message& grant, const std::string& directory, const Strings& command,
                   const Strings& environment, const ReportStart& report, int confined_fd) {
  const Json& plan = grant.body.at("plan");
  if (has_namespaces(grant)) {
    enter_namespaces(grant, report);
  } else {
    take_tag(plan.at("mark").get<rlim_t>());
    report({});
  }
  close_descriptors(STDERR_FILENO + 1, {confined_fd});
  drop_capabilities();
  check(chdir(directory.c_str()), "the working directory {} is out of the sandbox's reach", escape_controls(directory));
  apply_landlock(plan.at("landlock").get<LandlockRules>());
  load_filter(plan.at("seccomp").get_binary());
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  run_command(command, environment, confined_fd);
}

bool is_confined() {
  if (prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER) return false;
  // Only a session's own /dev has this. Without namespaces, only Cordon's filter refuses to set a limit to what it is.
  if (access(kUnreadableFile, F_OK) == 0) return true;
  rlimit mark{};
  return getrlimit(RLIMIT_LOCKS, &mark) == 0 && mark.rlim_max >> 61 == 1 && setrlimit(RLIMIT_LOCKS, &mark) != 0;
}

PseudoTerminal open_pseudo_terminal(const Message& grant) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd master(has_namespaces(grant) ? openat(grant.fds.at(kTerminals).get(), "ptmx", kFlags) : open("/dev/ptmx", kFlags));
  int locked = 0;
  if (!master || ioctl(master.get(), TIOCSPTLCK, &locked) != 0) fail_errno("cannot open a pseudo-terminal");
  Fd slave(check(ioctl(master.get(), TIOCGPTPEER, kFlags), "cannot open a pseudo-terminal"));
  return {std::move(master), std::move(slave)};
}

}  // namespace cordon
