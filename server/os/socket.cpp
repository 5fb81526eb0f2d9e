#include "os/socket.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

/// A socket address holds about 100 bytes, so a longer path is used by way of its directory.
int with_unix_address(const std::string& path, const Fd& socket, SocketCall call) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const auto use = [&](const std::string& name) {
    errno = ENAMETOOLONG;
    if (name.size() >= sizeof address.sun_path) return -1;
    name.copy(address.sun_path, name.size());
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  };
  return path.size() < sizeof address.sun_path ? use(path) : with_short_name(path, use);
}

bool with_inet_address(const std::string& address, uint16_t port, const Fd& socket, SocketCall call) {
  sockaddr_in four{};
  sockaddr_in6 six{};
  four.sin_family = AF_INET;
  six.sin6_family = AF_INET6;
  four.sin_port = six.sin6_port = htons(port);
  if (inet_pton(AF_INET, address.c_str(), &four.sin_addr) == 1)
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&four), sizeof four) == 0;
  errno = EINVAL;
  return inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) == 1 &&
         call(socket.get(), reinterpret_cast<const sockaddr*>(&six), sizeof six) == 0;
}

}  // namespace

Fd listen_unix(const std::string& path) {
  Fd socket = make_socket(AF_UNIX, SOCK_STREAM);
  unlink(path.c_str());
  check(with_unix_address(path, socket, bind), "cannot create the socket {}", path);
  check(listen(socket.get(), SOMAXCONN), "cannot listen on {}", path);
  return socket;
}

Fd connect_unix(const std::string& path) {
  Fd socket = make_socket(AF_UNIX, SOCK_STREAM);
  if (with_unix_address(path, socket, connect) != 0) socket.reset();
  return socket;
}

Fd connect_unix_now(const std::string& path) {
  Fd socket = make_socket(AF_UNIX, SOCK_STREAM);
  set_nonblocking(socket.get());
  if (with_unix_address(path, socket, connect) != 0) socket.reset();
  return socket;
}

int family_of(const std::string& address) { return contains(address, ":") ? AF_INET6 : AF_INET; }

bool bind_to(const Fd& socket, const std::string& address, uint16_t port) {
  return with_inet_address(address, port, socket, bind);
}

bool listen_at(const Fd& socket, const std::string& address, uint16_t port) {
  const int on = 1;
  return setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 && bind_to(socket, address, port) &&
         listen(socket.get(), SOMAXCONN) == 0;
}

bool connect_to(const Fd& socket, const std::string& address, uint16_t port) {
  return with_inet_address(address, port, socket, connect);
}

uint16_t local_port(const Fd& socket) {
  // The port lies at the same place in both families' addresses.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  check(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "cannot tell a socket's port");
  return ntohs(address.sin6_port);
}

TcpSocket other_end_of(const Fd& connection) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  TcpSocket other;
  if (getpeername(connection.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) return other;
  std::array<char, INET_ADDRSTRLEN> text{};
  other.local_address = inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
  other.local_port = ntohs(address.sin_port);
  other.remote_port = local_port(connection);
  return other;
}

void reset_connection(Fd socket) {
  const linger at_once{1, 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace cordon
