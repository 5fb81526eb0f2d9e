#include "os/fd.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>

#include "os/error.hpp"

namespace cordon {
namespace {

// macOS has neither pipe2 nor SOCK_CLOEXEC.
Fd closing_on_exec(int fd) {
  Fd owned(fd);
  check(fcntl(fd, F_SETFD, FD_CLOEXEC), "cannot mark a descriptor");
  return owned;
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(pipe(ends.data()), "cannot make a pipe");
  return {closing_on_exec(ends[0]), closing_on_exec(ends[1])};
}

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "cannot make a socket pair");
  return {closing_on_exec(ends[0]), closing_on_exec(ends[1])};
}

Fd make_socket(int family, int type) { return closing_on_exec(check(socket(family, type, 0), "cannot make a socket")); }

void set_nonblocking(int fd) {
  const int flags = check(fcntl(fd, F_GETFL), "cannot read a descriptor's flags");
  check(fcntl(fd, F_SETFL, flags | O_NONBLOCK), "cannot set a descriptor's flags");
}

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = retry([&] { return write(fd, data.data(), data.size()); });
    if (count < 0) return false;
    data.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

std::string read_all(int fd, size_t limit) {
  std::string data;
  std::array<char, 8192> buffer;
  while (data.size() <= limit) {
    const ssize_t count = check(retry([&] { return read(fd, buffer.data(), buffer.size()); }), "cannot read");
    if (count == 0) break;
    data.append(buffer.data(), static_cast<size_t>(count));
  }
  return data;
}

void complain(std::string_view message) { write_all(STDERR_FILENO, "cordon: " + std::string(message) + "\n"); }

}  // namespace cordon
