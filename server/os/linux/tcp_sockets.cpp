#include "os/tcp_sockets.hpp"

#include <fcntl.h>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/linux/tcp_table.hpp"
#include "os/path.hpp"

namespace cordon {

std::vector<TcpSocket> tcp_sockets(pid_t pid) {
  std::vector<TcpSocket> sockets;
  std::optional<decltype(tcp_table())> table;
  const std::string descriptors = fmt::format("/proc/{}/fd", pid);
  for (const auto& name : list_names(descriptors)) {
    const std::string target = link_target(AT_FDCWD, join_path(descriptors, name));
    if (!target.starts_with("socket:")) continue;
    if (!table) table = tcp_table();
    if (const auto found = table->find(target); found != table->end())
      sockets.emplace_back(found->second).descriptor = static_cast<int>(parse_number(name).value_or(-1));
  }
  return sockets;
}

}  // namespace cordon
