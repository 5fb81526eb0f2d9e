#pragma once

#include <optional>

#include "protocol/codec.hpp"

namespace cordon {

/// Messages over a Unix stream socket. Each is its length, then its bytes, and its descriptors travel with the length.
class Channel {
 public:
  /// A message on its way out.
  struct Outgoing {
    explicit Outgoing(Message whole);
    Message message;
    size_t sent = 0;
  };

  explicit Channel(Fd socket) : socket_(std::move(socket)) {}
  int fd() const { return socket_.get(); }
  void set_timeout(int seconds) const;

  void send(Message message) const;
  /// Sends what fits into a socket that does not block. True once all has gone.
  bool send_some(Outgoing& outgoing) const;

  /// Waits for a message. Nothing once the other side has closed.
  std::optional<Message> receive();
  /// Nothing if no whole message has arrived yet, or if closed() has become true.
  std::optional<Message> receive_now();
  bool closed() const { return closed_; }

 private:
  std::optional<Message> next(int flags);
  size_t missing() const;

  Fd socket_;
  Message incoming_;
  bool closed_ = false;
};

}  // namespace cordon
