#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace cordon {

/// A descriptor that closes itself.
class Fd {
 public:
  Fd() = default;
  explicit Fd(long fd) : fd_(static_cast<int>(fd)) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) {
    const int saved = errno;
    if (fd_ >= 0) ::close(fd_);
    fd_ = fd;
    errno = saved;
  }

 private:
  int fd_ = -1;
};

/// A descriptor that several owners need, as in a message that waits to be sent.
using SharedFd = std::shared_ptr<Fd>;
inline SharedFd share(Fd fd) { return std::make_shared<Fd>(std::move(fd)); }

struct Pipe {
  Fd read;
  Fd write;
};

/// Both ends close on exec.
Pipe make_pipe();
std::pair<Fd, Fd> make_socket_pair();
Fd make_socket(int family, int type);
void set_nonblocking(int fd);

/// Returns false with errno set.
bool write_all(int fd, std::string_view data);
/// Reads to the end, or until more than `limit` bytes are in hand, which the caller can tell from the size.
std::string read_all(int fd, size_t limit = SIZE_MAX - 1);
/// Prints "cordon: MESSAGE" on stderr.
void complain(std::string_view message);

}  // namespace cordon
