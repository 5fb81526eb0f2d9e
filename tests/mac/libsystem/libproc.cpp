// libproc and sysctl over /proc.

#include <arpa/inet.h>
#include <darwin.h>

#include <cstring>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/linux/tcp_table.hpp"

namespace {

using namespace cordon;

std::string content_for(int pid, const char* name) {
  try {
    return read_file(fmt::format("/proc/{}/{}", pid, name), SIZE_MAX - 1).value_or("");
  } catch (const Error&) {
    return "";
  }
}

std::string descriptor_target(int pid, int64_t fd) {
  return link_target(AT_FDCWD, fmt::format("/proc/{}/fd/{}", pid, fd));
}

/// Without a buffer, the result is the room that is needed.
template <typename Item>
int give(const std::vector<Item>& items, void* buffer, int size) {
  const size_t bytes = items.size() * sizeof(Item);
  if (buffer == nullptr) return static_cast<int>(bytes);
  const size_t given = std::min(bytes, static_cast<size_t>(size) / sizeof(Item) * sizeof(Item));
  std::memcpy(buffer, items.data(), given);
  return static_cast<int>(given);
}

std::vector<proc_fdinfo> descriptors(int pid) {
  std::vector<proc_fdinfo> all;
  for (const auto& name : list_names(fmt::format("/proc/{}/fd", pid))) {
    const auto fd = static_cast<int32_t>(parse_number(name).value());
    const std::string target = descriptor_target(pid, fd);
    if (!target.empty()) all.push_back({fd, target.starts_with("socket:") ? PROX_FDTYPE_SOCKET : 1});
  }
  return all;
}

std::vector<proc_bsdinfo> facts(int pid) {
  const std::string line = content_for(pid, "stat");
  const Strings fields = split(line.substr(line.rfind(')') + 1), ' ');
  if (fields.size() < 20) return {};
  const auto number = [&](size_t index) { return static_cast<uint32_t>(parse_number(fields[index]).value()); };
  return {{fields[0] == "Z" && number(17) == 1 ? SZOMB : 2, number(1), number(2), number(19), 0}};
}

void set_address(in_sockinfo::Address& address, const std::string& text, bool ipv6) {
  inet_pton(ipv6 ? AF_INET6 : AF_INET, text.c_str(), ipv6 ? static_cast<void*>(&address) : &address.ina_46.i46a_addr4);
}

}  // namespace

extern "C" {

int proc_pidinfo(int pid, int flavor, uint64_t /*argument*/, void* buffer, int size) {
  return flavor == PROC_PIDLISTFDS ? give(descriptors(pid), buffer, size) : give(facts(pid), buffer, size);
}

int proc_pidfdinfo(int pid, int fd, int /*flavor*/, void* buffer, int size) {
  const auto table = tcp_table();
  const auto found = table.find(descriptor_target(pid, fd));
  socket_fdinfo info{};
  if (found != table.end()) {
    const TcpSocket& socket = found->second;
    auto& [ends, state] = info.psi.soi_proto.pri_tcp;
    info.psi.soi_kind = SOCKINFO_TCP;
    state = socket.listens ? TSI_S_LISTEN : 4;
    ends.insi_vflag = socket.ipv6 ? INI_IPV6 : 1;
    ends.insi_lport = htons(socket.local_port);
    ends.insi_fport = htons(socket.remote_port);
    set_address(ends.insi_laddr, socket.local_address, socket.ipv6);
    set_address(ends.insi_faddr, socket.remote_address, socket.ipv6);
  }
  return give(std::vector{info}, buffer, size);
}

int proc_pidpath(int pid, void* buffer, uint32_t size) {
  std::string path = link_target(AT_FDCWD, fmt::format("/proc/{}/exe", pid));
  replace_all(path, " (deleted)", "");
  return static_cast<int>(path.copy(static_cast<char*>(buffer), size - 1));
}

int proc_listallpids(void* buffer, int size) {
  std::vector<pid_t> pids;
  for (const auto& name : list_names("/proc")) {
    if (const auto pid = parse_number(name)) pids.push_back(static_cast<pid_t>(*pid));
  }
  return give(pids, buffer, size) / static_cast<int>(sizeof(pid_t));
}

int sysctl(int* name, unsigned /*length*/, void* buffer, size_t* size, void* /*value*/, size_t /*value_size*/) {
  const std::string arguments = content_for(name[2], "cmdline");
  if (name[1] != KERN_PROCARGS2 || arguments.empty()) return -1;
  const auto count = static_cast<int>(std::count(arguments.begin(), arguments.end(), '\0'));
  const std::string answer = std::string(reinterpret_cast<const char*>(&count), sizeof count) + "/the/program" +
                             std::string(4, '\0') + arguments + content_for(name[2], "environ");
  *size = answer.copy(static_cast<char*>(buffer), *size);
  return 0;
}

int sysctlbyname(const char* name, void* buffer, size_t* /*size*/, void* /*value*/, size_t /*value_size*/) {
  if (std::string_view(name) != "kern.maxfilesperproc") return -1;
  // A Mac with 8 GB has this many.
  *static_cast<int*>(buffer) = 10'240;
  return 0;
}
}
