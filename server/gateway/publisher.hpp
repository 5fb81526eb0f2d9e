#pragma once

#include <map>
#include <set>

#include "gateway/relay.hpp"
#include "sandbox/private_network.hpp"

namespace cordon {

/// Makes the ports that confined servers listen on appear on the host's loopback, and nowhere else.
class Publisher {
 public:
  Publisher(asio::io_context& io, PrivateNetwork& network) : io_(io), network_(network) {}
  /// Publishes exactly these. Returns the new ones, by their port inside.
  std::vector<uint16_t> publish(const std::vector<Endpoint>& listeners);
  /// The host's port for each port inside.
  std::map<uint16_t, uint16_t> ports() const;
  void close_all();
  /// Keeps servers off these ports of the host from now on. One that is there moves with the next publish().
  void avoid(std::set<uint16_t> ports);

 private:
  struct Port {
    uint16_t outside = 0;
    std::string address;
    std::vector<std::shared_ptr<Tcp::acceptor>> acceptors;
  };
  bool listen_outside(Port& port, uint16_t wanted);
  Async<> forward(Tcp::socket visitor, Endpoint server);

  asio::io_context& io_;
  PrivateNetwork& network_;
  std::map<uint16_t, Port> ports_;
  std::set<uint16_t> avoided_;
  std::vector<std::weak_ptr<Tunnel>> tunnels_;
};

}  // namespace cordon
