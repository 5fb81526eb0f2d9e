#pragma once

#include <list>
#include <map>
#include <set>

#include "egress/router.hpp"
#include "loop/streams.hpp"
#include "sandbox/private_network.hpp"

namespace cordon {

/// Makes the ports that confined servers listen on appear on the machine's loopback, and nowhere else.
class Publisher {
 public:
  /// `network` is null where the session shares the machine's loopback. There are then no servers to publish.
  Publisher(asio::io_context& io, EgressOwner& owner, PrivateNetwork* network, Router& router)
      : io_(io), owner_(owner), network_(network), router_(router) {}

  /// Publishes exactly these. What a server has sent still reaches its visitors.
  void publish(const std::vector<Endpoint>& servers);
  /// Cuts all visitors off if a port must no longer be published. Its server may move with the next publish().
  void set_policy(const Policy& policy);
  /// The machine's port for each port inside.
  std::map<uint16_t, uint16_t> ports() const;

 private:
  struct Port {
    uint16_t outside = 0;
    std::string address;
    std::list<Listener> listeners;
  };

  std::vector<Fd> listen_outside(uint16_t port) const;
  void add(const Endpoint& server);
  Async<> forward(Fd visitor, Endpoint server);

  asio::io_context& io_;
  EgressOwner& owner_;
  PrivateNetwork* network_;
  Router& router_;
  std::map<uint16_t, Port> ports_;
  std::set<uint16_t> avoided_;
};

}  // namespace cordon
