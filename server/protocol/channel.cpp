#include "protocol/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>

namespace cordon {
namespace {

using Length = uint32_t;
constexpr size_t kMaxMessage = size_t{64} << 20;
constexpr size_t kMaxFds = 4;

struct alignas(cmsghdr) Control {
  std::array<char, sizeof(cmsghdr) + kMaxFds * sizeof(int) + 16> bytes{};
};

}  // namespace

Channel::Outgoing::Outgoing(Message whole) : message(std::move(whole)) {
  if (message.fds.size() > kMaxFds || message.bytes.size() > kMaxMessage) fail("a message is too large");
  message.bytes.insert(0, encode(static_cast<Length>(message.bytes.size())).bytes);
}

void Channel::set_timeout(int seconds) const {
  const timeval timeout{seconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) setsockopt(fd(), SOL_SOCKET, option, &timeout, sizeof timeout);
}

void Channel::send(Message message) const {
  Outgoing outgoing(std::move(message));
  if (!send_some(outgoing)) fail("the other side reads no message");
}

bool Channel::send_some(Outgoing& outgoing) const {
  auto& [bytes, fds] = outgoing.message;
  while (outgoing.sent < bytes.size()) {
    iovec rest{bytes.data() + outgoing.sent, bytes.size() - outgoing.sent};
    Control control;
    msghdr header{};
    header.msg_iov = &rest;
    header.msg_iovlen = 1;
    if (outgoing.sent == 0 && !fds.empty()) {
      const size_t size = fds.size() * sizeof(int);
      header.msg_control = control.bytes.data();
      header.msg_controllen = static_cast<socklen_t>(CMSG_SPACE(size));
      cmsghdr* rights = CMSG_FIRSTHDR(&header);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = static_cast<socklen_t>(CMSG_LEN(size));
      for (size_t i = 0; i < fds.size(); ++i) {
        const int number = fds[i]->get();
        std::memcpy(CMSG_DATA(rights) + i * sizeof number, &number, sizeof number);
      }
    }
    // The gateway is not allowed sendmsg.
    const ssize_t count = retry([&] {
      return header.msg_control == nullptr ? ::send(fd(), rest.iov_base, rest.iov_len, MSG_NOSIGNAL)
                                           : sendmsg(fd(), &header, MSG_NOSIGNAL);
    });
    if (count < 0 && errno == EAGAIN) return false;
    outgoing.sent += static_cast<size_t>(check(count, "cannot send a message"));
  }
  return true;
}

std::optional<Message> Channel::receive() {
  auto message = next(0);
  if (!message && !closed_) fail("no answer in time");
  return message;
}

std::optional<Message> Channel::receive_now() { return next(MSG_DONTWAIT); }

size_t Channel::missing() const {
  Length length = 0;
  if (incoming_.bytes.size() >= sizeof length) std::memcpy(&length, incoming_.bytes.data(), sizeof length);
  if (length > kMaxMessage || incoming_.fds.size() > kMaxFds) fail("a message is too large");
  return sizeof length + length - incoming_.bytes.size();
}

// Reads no further than the end of one message, so that descriptors stay with the message they came with.
std::optional<Message> Channel::next(int flags) {
  constexpr size_t kStep = 1 << 18;
  std::string& bytes = incoming_.bytes;
  while (const size_t wanted = std::min(missing(), kStep)) {
    const size_t have = bytes.size();
    bytes.resize(have + wanted);
    iovec rest{bytes.data() + have, wanted};
    Control control;
    msghdr header{};
    header.msg_iov = &rest;
    header.msg_iovlen = 1;
    header.msg_control = control.bytes.data();
    header.msg_controllen = control.bytes.size();
    const ssize_t count = retry([&] { return recvmsg(fd(), &header, flags); });
    bytes.resize(have + static_cast<size_t>(std::max<ssize_t>(count, 0)));
    if (count <= 0) {
      closed_ = count == 0 || errno != EAGAIN;
      return std::nullopt;
    }
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
        int received = -1;
        std::memcpy(&received, CMSG_DATA(rights) + at, sizeof received);
        fcntl(received, F_SETFD, FD_CLOEXEC);
        incoming_.fds.push_back(share(Fd(received)));
      }
    }
  }
  bytes.erase(0, sizeof(Length));
  return std::exchange(incoming_, {});
}

}  // namespace cordon
