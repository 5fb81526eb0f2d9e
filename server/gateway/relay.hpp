#pragma once

#include <functional>
#include <memory>

#include "loop/asio.hpp"
#include "loop/waiting.hpp"
#include "os/fd.hpp"

namespace cordon {

/// Two sockets, and the bytes that have passed between them.
struct Tunnel {
  Tunnel(asio::io_context& io, const SharedFd& client) : near(io, Tcp::v4(), client->release()), far(io) {}

  /// Nothing here asks a socket for an address, so its family does not matter.
  void attach(const SharedFd& server);
  /// Resets both sides, so that neither takes a cut stream for a whole one.
  void abort();

  Tcp::socket near;
  Tcp::socket far;

  uint64_t sent = 0;
  uint64_t received = 0;
  bool aborted = false;
  /// Once one side has ended its stream: when a byte last passed, in milliseconds. Until then it is 0.
  int64_t half_closed_at = 0;
};

/// Copies both ways until both have ended; one may end long before the other. An idle tunnel holds no buffer.
Async<> relay(std::shared_ptr<Tunnel> tunnel);

}  // namespace cordon
