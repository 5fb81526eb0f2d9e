#include "os/linux/tcp_table.hpp"

#include <arpa/inet.h>
#include <fcntl.h>

#include <array>

#include "os/error.hpp"
#include "os/fd.hpp"
#include "os/text.hpp"

namespace cordon {
namespace {

/// The kernel prints an address as hexadecimal words in the processor's byte order, and then ":PORT".
void read_endpoint(const std::string& text, std::string& address, uint16_t& port) {
  std::array<uint32_t, 4> words{};
  const size_t count = std::min(text.find(':') / 8, words.size());
  for (size_t i = 0; i < count; ++i) words[i] = static_cast<uint32_t>(std::stoul(text.substr(8 * i, 8), nullptr, 16));
  std::array<char, INET6_ADDRSTRLEN> spelled{};
  address = inet_ntop(count == 1 ? AF_INET : AF_INET6, words.data(), spelled.data(), spelled.size());
  port = static_cast<uint16_t>(std::stoul(text.substr(8 * count + 1), nullptr, 16));
}

}  // namespace

std::multimap<std::string, TcpSocket> tcp_table() {
  std::multimap<std::string, TcpSocket> table;
  for (const bool ipv6 : {false, true}) {
    const Fd file(open(ipv6 ? "/proc/self/net/tcp6" : "/proc/self/net/tcp", O_RDONLY | O_CLOEXEC));
    for (const auto& line : split(file ? read_all(file.get()) : "", '\n')) {
      const Strings fields = split(line, ' ');
      if (fields.size() < 10 || !fields[0].ends_with(':')) continue;
      TcpSocket socket;
      socket.ipv6 = ipv6;
      socket.listens = fields[3] == "0A";
      read_endpoint(fields[1], socket.local_address, socket.local_port);
      read_endpoint(fields[2], socket.remote_address, socket.remote_port);
      table.emplace(fmt::format("socket:[{}]", fields[9]), std::move(socket));
    }
  }
  return table;
}

}  // namespace cordon
