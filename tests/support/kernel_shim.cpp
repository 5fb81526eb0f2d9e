// Runs a command under a kernel that seems older or faulty, so that Cordon itself needs no switch that weakens it.
//
//   --abi N           Landlock is at ABI N and refuses newer rights; 0 means that it is absent
//   --no-namespaces   creating a user namespace fails
//   --no-listener     another program has the system-call listener, as it also has with --abi above 0
//   --no-sock-diag    a security policy forbids the netlink socket that lists other sockets
//   --fail SYSCALL    it fails with EIO
//   --skip SYSCALL    it does nothing, and reports success
//
// `kernel-shim --fence DIRECTORY COMMAND...` instead makes all read-only but that directory, /dev, /proc and /tmp. It
// adds no filter, because a supervisor under one more than its clients would take them for confined.

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>

#include "os/error.hpp"
#include "os/process.hpp"
#include "protocol/channel.hpp"
#include "support/user_namespace.hpp"

namespace cordon {
namespace {

bool asks_too_much(const seccomp_notif& request, int64_t abi) {
  std::array<uint64_t, 3> attributes{};
  iovec local{attributes.data(), std::min<size_t>(request.data.args[1], sizeof attributes)};
  iovec remote{reinterpret_cast<void*>(request.data.args[0]), local.iov_len};  // NOLINT(performance-no-int-to-ptr)
  process_vm_readv(static_cast<pid_t>(request.pid), &local, 1, &remote, 1, 0);
  constexpr std::array kFileRights{0, 13, 14, 15, 15, 16, 16, 16, 16, 17};
  const int known = kFileRights.at(static_cast<size_t>(std::min<int64_t>(abi, 9)));
  return (attributes[0] >> known) != 0 || (abi < 4 && attributes[1] != 0) || (abi < 6 && attributes[2] != 0);
}

void answer_as_older_kernel(int listener, int child, int64_t abi) {
  std::array<pollfd, 2> waiting{{{listener, POLLIN, 0}, {child, POLLIN, 0}}};
  while (poll(waiting.data(), waiting.size(), -1) > 0 && waiting[1].revents == 0) {
    seccomp_notif request{};
    if ((waiting[0].revents & POLLIN) == 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    seccomp_notif_resp response{request.id, 0, 0, 0};
    if (request.data.args[2] == 1) {
      response.val = abi;
    } else if (asks_too_much(request, abi)) {
      response.error = -EINVAL;
    } else {
      response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

int run_fenced(const std::string& directory, const Strings& command) {
  if (geteuid() != 0) test::enter_user_namespace();
  check(unshare(CLONE_NEWNS), "cannot create a mount namespace");
  const auto change = [](const char* path, unsigned flags, mount_attr attributes) {
    check(mount_setattr(AT_FDCWD, path, flags, &attributes, sizeof attributes), "cannot change the mount at {}", path);
  };
  change("/", AT_RECURSIVE, {.attr_set = MOUNT_ATTR_RDONLY, .attr_clr = 0, .propagation = MS_PRIVATE, .userns_fd = 0});
  for (const char* path : {directory.c_str(), "/dev", "/proc", "/tmp"}) {
    check(mount(path, path, nullptr, MS_BIND | MS_REC, nullptr), "cannot mount {}", path);
    change(path, 0, {.attr_set = 0, .attr_clr = MOUNT_ATTR_RDONLY, .propagation = 0, .userns_fd = 0});
  }
  execvp(command.at(0).c_str(), c_strings(command).data());
  fail_errno("cannot run {}", command[0]);
}

int run(Strings arguments) {
  if (arguments.at(0) == "--fence") return run_fenced(arguments.at(1), {arguments.begin() + 2, arguments.end()});
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
  const auto take = [&] {
    std::string first = arguments.at(0);
    arguments.erase(arguments.begin());
    return first;
  };
  const auto add = [&](uint32_t action, const std::string& call) {
    // libseccomp probes the kernel by loading no program, and has to get true answers.
    const scmp_arg_cmp with_program{2, SCMP_CMP_NE, 0, 0};
    const unsigned conditions = call == "seccomp" ? 1 : 0;
    if (seccomp_rule_add_array(filter, action, seccomp_syscall_resolve_name(call.c_str()), conditions, &with_program) !=
        0)
      fail("unknown call {}", call);
  };
  int64_t abi = 0;
  for (std::string option = take(); option != "--"; option = take()) {
    if (option == "--no-namespaces") {
      test::enter_user_namespace();
      test::write_to("/proc/sys/user/max_user_namespaces", "0");
    } else if (option == "--no-listener") {
      add(SCMP_ACT_NOTIFY, "acct");
    } else if (option == "--no-sock-diag") {
      const std::array<scmp_arg_cmp, 2> kind{{{0, SCMP_CMP_EQ, AF_NETLINK, 0}, {2, SCMP_CMP_EQ, NETLINK_SOCK_DIAG, 0}}};
      seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(socket), kind.size(), kind.data());
    } else if (option == "--abi") {
      abi = parse_number(take()).value();
      add(abi == 0 ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_NOTIFY, "landlock_create_ruleset");
    } else {
      add(SCMP_ACT_ERRNO(option == "--fail" ? EIO : 0), take());
    }
  }
  auto [ours, theirs] = make_socket_pair();
  const pid_t child = abi == 0 ? 0 : fork();
  if (child == 0) {
    if (seccomp_load(filter) != 0) fail("cannot load the filter");
    if (abi != 0) Channel(std::move(theirs)).send(encode(share(Fd(seccomp_notify_fd(filter)))));
    // A listener counts for as long as it is open.
    if (abi == 0) fcntl(seccomp_notify_fd(filter), F_SETFD, 0);
    execvp(arguments.at(0).c_str(), c_strings(arguments).data());
    fail_errno("cannot run {}", arguments[0]);
  }
  theirs.reset();
  const Message listener = Channel(std::move(ours)).receive().value();
  answer_as_older_kernel(listener.fds.at(0)->get(), static_cast<int>(syscall(SYS_pidfd_open, child, 0)), abi);
  seccomp_release(filter);
  return wait_for(child);
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) {
  return cordon::exit_status_of([&] { return cordon::run({argv + 1, argv + argc}); });
}
