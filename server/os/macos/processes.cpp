// What libproc and sysctl say of processes.

#include <arpa/inet.h>
#include <libproc.h>
#include <sys/proc.h>
#include <sys/proc_info.h>
#include <sys/sysctl.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "os/error.hpp"
#include "os/platform.hpp"
#include "os/tcp_sockets.hpp"

namespace cordon {
namespace {

std::vector<proc_fdinfo> descriptors_of(pid_t pid) {
  const auto count_of = [](int bytes) { return static_cast<size_t>(std::max(bytes, 0)) / sizeof(proc_fdinfo); };
  const int bytes = proc_pidinfo(pid, PROC_PIDLISTFDS, 0, nullptr, 0);
  std::vector<proc_fdinfo> listed(count_of(bytes));
  if (!listed.empty()) listed.resize(count_of(proc_pidinfo(pid, PROC_PIDLISTFDS, 0, listed.data(), bytes)));
  return listed;
}

struct ProcessStart {
  Strings arguments;
  Strings environment;
};

ProcessStart start_of(pid_t pid) {
  // The answer holds argc, the program's path, padding, the arguments and then the environment.
  std::array<int, 3> name{CTL_KERN, KERN_PROCARGS2, pid};
  std::string buffer(static_cast<size_t>(sysconf(_SC_ARG_MAX)), '\0');
  size_t size = buffer.size();
  int count = 0;
  if (sysctl(name.data(), name.size(), buffer.data(), &size, nullptr, 0) != 0 || size < sizeof count) return {};
  std::memcpy(&count, buffer.data(), sizeof count);
  const std::string_view text = std::string_view(buffer).substr(sizeof count, size - sizeof count);
  ProcessStart found;
  for (size_t start = text.find_first_not_of('\0', text.find('\0')); start < text.size(); --count) {
    const size_t end = std::min(text.find('\0', start), text.size());
    if (end > start) (count > 0 ? found.arguments : found.environment).emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return found;
}

template <typename Address>
std::string spell_address(const Address& address, bool ipv6) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ipv6 ? inet_ntop(AF_INET6, &address.ina_6, text.data(), text.size())
              : inet_ntop(AF_INET, &address.ina_46.i46a_addr4, text.data(), text.size());
}

}  // namespace

void close_descriptors(int first, std::vector<int> keep) {
  const auto listed = descriptors_of(getpid());
  if (listed.empty()) fail_errno("cannot list inherited descriptors");
  for (const auto& entry : listed) {
    if (entry.proc_fd >= first && std::count(keep.begin(), keep.end(), entry.proc_fd) == 0) close(entry.proc_fd);
  }
}

uint64_t descriptor_ceiling() {
  constexpr int kSmallest = 10'240;
  int most = 0;
  size_t size = sizeof most;
  return sysctlbyname("kern.maxfilesperproc", &most, &size, nullptr, 0) == 0 ? most : kSmallest;
}

std::vector<TcpSocket> tcp_sockets(pid_t pid) {
  std::vector<TcpSocket> sockets;
  for (const auto& entry : descriptors_of(pid)) {
    socket_fdinfo socket{};
    if (entry.proc_fdtype != PROX_FDTYPE_SOCKET ||
        proc_pidfdinfo(pid, entry.proc_fd, PROC_PIDFDSOCKETINFO, &socket, sizeof socket) != sizeof socket ||
        socket.psi.soi_kind != SOCKINFO_TCP)
      continue;
    const auto& tcp = socket.psi.soi_proto.pri_tcp;
    const auto& ends = tcp.tcpsi_ini;
    const bool ipv6 = (ends.insi_vflag & INI_IPV6) != 0;
    sockets.push_back({entry.proc_fd, ipv6, tcp.tcpsi_state == TSI_S_LISTEN, spell_address(ends.insi_laddr, ipv6),
                       ntohs(static_cast<uint16_t>(ends.insi_lport)), spell_address(ends.insi_faddr, ipv6),
                       ntohs(static_cast<uint16_t>(ends.insi_fport))});
  }
  return sockets;
}

std::optional<ProcessInfo> process_info(pid_t pid) {
  proc_bsdinfo info{};
  if (proc_pidinfo(pid, PROC_PIDTBSDINFO, 0, &info, sizeof info) != sizeof info) return std::nullopt;
  if (info.pbi_status == SZOMB) return std::nullopt;
  return ProcessInfo{static_cast<pid_t>(info.pbi_ppid), static_cast<pid_t>(info.pbi_pgid),
                     info.pbi_start_tvsec * 1'000'000 + info.pbi_start_tvusec};
}

std::optional<int64_t> user_time_ms(pid_t /*thread*/) { return std::nullopt; }

Strings process_arguments(pid_t pid) { return start_of(pid).arguments; }

Strings process_environment(pid_t pid) { return start_of(pid).environment; }

std::string process_program(pid_t pid) {
  std::array<char, PROC_PIDPATHINFO_MAXSIZE> path{};
  return proc_pidpath(pid, path.data(), path.size()) > 0 ? path.data() : "";
}

std::vector<pid_t> all_processes() {
  constexpr int kRoomToGrow = 256;
  std::vector<pid_t> pids(static_cast<size_t>(std::max(proc_listallpids(nullptr, 0), 0) + kRoomToGrow));
  const int count = proc_listallpids(pids.data(), static_cast<int>(pids.size() * sizeof(pid_t)));
  pids.resize(static_cast<size_t>(std::max(count, 0)));
  return pids;
}

}  // namespace cordon
