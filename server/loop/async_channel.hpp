#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "loop/asio.hpp"
#include "protocol/channel.hpp"

namespace cordon {

/// A Channel that never blocks. Any failure closes it, and so does a peer that leaves too much unread.
class AsyncChannel : public std::enable_shared_from_this<AsyncChannel> {
 public:
  AsyncChannel(asio::io_context& io, Fd socket);
  ~AsyncChannel() { close(); }
  AsyncChannel(const AsyncChannel&) = delete;
  AsyncChannel& operator=(const AsyncChannel&) = delete;

  /// Nothing once it is closed.
  Async<std::optional<Message>> receive();
  /// What does not fit now is sent later, in order. The object must belong to a shared_ptr.
  void send(Message message);
  size_t backlog() const { return queue_.size(); }
  void close();

 private:
  void send_queued();

  std::optional<Channel> channel_;
  asio::posix::stream_descriptor stream_;
  std::deque<Channel::Outgoing> queue_;
  unsigned received_in_a_row_ = 0;
};

}  // namespace cordon
