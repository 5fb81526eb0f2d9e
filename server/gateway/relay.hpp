#pragma once

#include <functional>
#include <memory>

#include "gateway/asio.hpp"

namespace cordon {

/// Two sockets, and the bytes that have passed between them.
struct Tunnel {
  Tunnel(Tcp::socket accepted) : near(std::move(accepted)), far(near.get_executor()), wakeup(near.get_executor()) {}
  /// Resets both sides, so that neither takes a cut stream for a whole one.
  void abort();

  Tcp::socket near;
  Tcp::socket far;
  asio::steady_timer wakeup;
  uint64_t sent = 0;
  uint64_t received = 0;
  bool aborted = false;
};

/// Copies both ways until both have ended; one may end long before the other. An idle tunnel holds no buffer.
Async<> relay(std::shared_ptr<Tunnel> tunnel);

/// Calls `serve` for each connection until the acceptor is closed.
void accept_all(const std::shared_ptr<Tcp::acceptor>& acceptor, std::function<void(Tcp::socket)> serve);

}  // namespace cordon
