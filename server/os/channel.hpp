#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"
#include "os/json.hpp"

namespace cordon {

struct Message {
  Json body;
  std::vector<Fd> fds;
};

/// Messages with descriptors over a Unix stream socket: a length, then CBOR, which unlike JSON carries any path.
class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}
  int fd() const { return socket_.get(); }
  void set_timeout(int seconds) const;
  void send(const Json& body, const std::vector<int>& fds = {}) const;
  /// Waits for a message. Nothing once the other side has closed.
  std::optional<Message> receive();
  /// Nothing if no whole message has arrived yet, or if closed() has become true.
  std::optional<Message> receive_now();
  bool closed() const { return closed_; }

 private:
  std::optional<Message> next(int flags);
  size_t missing() const;

  Fd socket_;
  std::string buffer_;
  std::vector<Fd> fds_;
  bool closed_ = false;
};

/// Both take a path of any length. connect_unix gives an invalid descriptor, with errno set, on failure.
Fd listen_unix(const std::string& path);
Fd connect_unix(const std::string& path);

}  // namespace cordon
