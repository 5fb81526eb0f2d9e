#include "sandbox/system.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <thread>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/landlock/linux/backend.hpp"
#include "sandbox/namespaces/linux/backend.hpp"

namespace cordon {

const BackendKind& strongest_backend() { return kNamespaceBackend; }

std::unique_ptr<Backend> start_backend(const BackendKind* required, const std::string& temp,
                                       const std::string& identity) {
  if (required == &kSeatbeltBackend) fail("Seatbelt is macOS's sandbox");
  if (required == &kLandlockBackend) return start_landlock_backend(identity, "this session started without them");
  try {
    return start_namespace_backend(temp);
  } catch (const Error& error) {
    // A shortage of memory or descriptors is no reason to settle for less, nor is a limit that arrives mid-session.
    constexpr std::array kForbidden{EPERM, EACCES, ENOSPC, EUSERS, EINVAL, ENOSYS};
    if (required != nullptr || std::count(kForbidden.begin(), kForbidden.end(), error.code) == 0) throw;
    return start_landlock_backend(identity,
                                  error.code == ENOSPC ? "user.max_user_namespaces forbids them" : error.what());
  }
}

bool can_listen() {
  static const bool kCan = [] {
    bool can = false;
    // A filter belongs to a thread, and ends with it.
    std::thread([&can] {
      sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
      const sock_fprog program{1, &allow};
      can = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            Fd(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
    }).join();
    return can;
  }();
  return kCan;
}

bool is_unconfined_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) return false;
  // It is in a pid namespace above or beside this one, where no command of this session gets.
  if (peer.pid == 0) return true;
  const std::string process = fmt::format("/proc/{}", peer.pid);
  // Without namespaces, a command is known by its limit on file locks.
  const std::string limits = read_untrusted(process + "/limits", kMaxDocument).value_or("");
  const Strings locks = split(limits.substr(std::min(limits.find("Max file locks"), limits.size())), ' ');
  if (locks.size() < 5 || parse_number(locks[4]).value_or(0) >> 61 == 1) return false;
  // No confined process can get back into this user namespace, or switch no_new_privs off.
  static const std::string kOwnNamespace = link_target(AT_FDCWD, "/proc/self/ns/user");
  if (link_target(AT_FDCWD, process + "/ns/user") == kOwnNamespace) return true;
  const auto field = [](const std::string& of, const std::string& name) {
    const std::string status = read_untrusted(of + "/status", kMaxDocument).value_or("");
    const size_t at = std::min(status.find("\n" + name + ":\t"), status.size());
    return split(status.substr(at, status.find('\n', at + 1) - at), '\t');
  };
  if (const Strings flag = field(process, "NoNewPrivs"); !flag.empty() && flag.back() == "0") return true;
  // A launcher lets nobody see its namespace. A command would have a pid namespace and a filter of its own.
  return field(process, "NSpid").size() == 2 &&
         field(process, "Seccomp_filters") == field(fmt::format("/proc/{}", getpid()), "Seccomp_filters");
}

bool seatbelt_allows(const std::string& /*name*/) { return true; }

std::string how_to_get_strongest_backend() {
  const std::string bin = parent_of(sibling_program("cordon"));
  const std::string profile =
      normalize(bin + (name_of(bin) == "libexec" ? "/../../apparmor.sh" : "/../share/cordon/apparmor.sh"));
  return fmt::format(
      "To get the full backend, allow Cordon to use user namespaces:\n"
      "  Ubuntu 24.04 and later:  sudo {}\n"
      "  other distributions:     sudo sysctl user.max_user_namespaces=15000\n"
      "  Docker:                  --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
      "--security-opt systempaths=unconfined",
      shell_quote(profile));
}

}  // namespace cordon
