#include "os/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "os/error.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

using Length = uint32_t;
constexpr size_t kMaxMessage = size_t{64} << 20;
constexpr size_t kMaxFds = 16;
constexpr int kPatienceMs = 5000;

struct alignas(cmsghdr) Control {
  std::array<char, sizeof(cmsghdr) + kMaxFds * sizeof(int) + 16> bytes{};
};

/// A socket address holds about 100 bytes, so a longer path is used from inside its directory.
int with_address(const std::string& path, int socket, int (*call)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const bool fits = path.size() < sizeof address.sun_path;
  (fits ? path : name_of(path)).copy(address.sun_path, sizeof address.sun_path - 1);
  const auto use = [&] { return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address); };
  if (fits) return use();
  const Fd here(open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!here || chdir(parent_of(path).c_str()) != 0) return -1;
  const int result = use();
  const int cause = errno;
  check(fchdir(here.get()), "cannot return to the working directory");
  errno = cause;
  return result;
}

}  // namespace

void Channel::set_timeout(int seconds) const {
  const timeval timeout{seconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) setsockopt(fd(), SOL_SOCKET, option, &timeout, sizeof timeout);
}

void Channel::send(const Json& body, const std::vector<int>& fds) const {
  std::string data(sizeof(Length), '\0');
  Json::to_cbor(body, data);
  const auto length = static_cast<Length>(data.size() - sizeof(Length));
  std::memcpy(data.data(), &length, sizeof length);

  Control control;
  msghdr header{};
  if (fds.size() > kMaxFds) fail("too many descriptors for one message");
  if (!fds.empty()) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(fds.size() * sizeof(int));
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(fds.size() * sizeof(int));
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size() * sizeof(int));
  }
  for (size_t sent = 0; sent < data.size();) {
    iovec rest{data.data() + sent, data.size() - sent};
    header.msg_iov = &rest;
    header.msg_iovlen = 1;
    const ssize_t count = retry([&] { return sendmsg(fd(), &header, MSG_NOSIGNAL); });
    pollfd room{fd(), POLLOUT, 0};
    if (count < 0 && errno == EAGAIN && poll(&room, 1, kPatienceMs) > 0) continue;
    sent += static_cast<size_t>(check(count, "cannot send a message"));
    header.msg_control = nullptr;
    header.msg_controllen = 0;
  }
}

std::optional<Message> Channel::receive() {
  auto message = next(0);
  if (!message && !closed_) fail("no answer in time");
  return message;
}

std::optional<Message> Channel::receive_now() { return next(MSG_DONTWAIT); }

size_t Channel::missing() const {
  Length length = 0;
  if (buffer_.size() >= sizeof length) std::memcpy(&length, buffer_.data(), sizeof length);
  if (length > kMaxMessage) fail("a message is too large");
  return sizeof length + length - buffer_.size();
}

// Reads no further than the end of one message, so that descriptors stay with the message they came with.
std::optional<Message> Channel::next(int flags) {
  while (const size_t wanted = missing()) {
    const size_t have = buffer_.size();
    buffer_.resize(have + wanted);
    iovec rest{buffer_.data() + have, wanted};
    Control control;
    msghdr header{};
    header.msg_iov = &rest;
    header.msg_iovlen = 1;
    header.msg_control = control.bytes.data();
    header.msg_controllen = control.bytes.size();
    const ssize_t count = retry([&] { return recvmsg(fd(), &header, flags); });
    buffer_.resize(have + static_cast<size_t>(std::max<ssize_t>(count, 0)));
    if (count <= 0) {
      closed_ = count == 0 || errno != EAGAIN;
      return std::nullopt;
    }
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
        int received = -1;
        std::memcpy(&received, CMSG_DATA(rights) + at, sizeof received);
        fcntl(received, F_SETFD, FD_CLOEXEC);
        fds_.emplace_back(received);
      }
    }
  }
  const std::string data = std::exchange(buffer_, {});
  return Message{Json::from_cbor(std::string_view(data).substr(sizeof(Length))), std::exchange(fds_, {})};
}

Fd listen_unix(const std::string& path) {
  Fd socket = make_socket(AF_UNIX, SOCK_STREAM);
  unlink(path.c_str());
  check(with_address(path, socket.get(), bind), "cannot create the socket {}", path);
  check(listen(socket.get(), SOMAXCONN), "cannot listen on {}", path);
  return socket;
}

Fd connect_unix(const std::string& path) {
  Fd socket = make_socket(AF_UNIX, SOCK_STREAM);
  if (with_address(path, socket.get(), connect) != 0) socket.reset();
  return socket;
}

}  // namespace cordon
