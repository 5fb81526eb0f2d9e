#include "gateway/publisher.hpp"

#include <algorithm>

namespace cordon {
namespace {

constexpr size_t kMaxPorts = 64;
// root could otherwise hand the host's port 22 or 53 to the agent.
constexpr uint16_t kFirstFreePort = 1024;

std::string reachable_form(const std::string& bound) {
  if (bound == "0.0.0.0") return "127.0.0.1";
  return bound == "::" ? "::1" : bound;
}

}  // namespace

bool Publisher::listen_outside(Port& port, uint16_t wanted) {
  port.acceptors.clear();
  port.outside = wanted;
  // A browser may try either address for "localhost", so the port has to be free on both.
  for (const char* address : {"127.0.0.1", "::1"}) {
    const Tcp::endpoint endpoint(asio::ip::make_address(address), port.outside);
    auto acceptor = std::make_shared<Tcp::acceptor>(io_);
    ErrorCode error;
    acceptor->open(endpoint.protocol(), error);
    if (!error) acceptor->set_option(Tcp::acceptor::reuse_address(true), error);
    if (!error) acceptor->bind(endpoint, error);
    if (!error) acceptor->listen(Tcp::acceptor::max_listen_connections, error);
    if (error) return !port.acceptors.empty() && error != asio::error::address_in_use;
    port.outside = acceptor->local_endpoint().port();
    if (avoided_.contains(port.outside)) return false;
    port.acceptors.push_back(std::move(acceptor));
  }
  return true;
}

std::vector<uint16_t> Publisher::publish(const std::vector<Endpoint>& listeners) {
  std::erase_if(ports_, [&](const auto& entry) {
    const bool gone = std::none_of(listeners.begin(), listeners.end(), [&](const Endpoint& each) {
      return each.port == entry.first && reachable_form(each.host) == entry.second.address;
    });
    for (const auto& acceptor : entry.second.acceptors) {
      if (gone) acceptor->close();
    }
    return gone;
  });
  std::vector<uint16_t> added;
  for (const Endpoint& listener : listeners) {
    if (ports_.contains(listener.port) || ports_.size() == kMaxPorts) continue;
    Port port{0, reachable_form(listener.host), {}};
    if (!(listener.port >= kFirstFreePort && listen_outside(port, listener.port)) && !listen_outside(port, 0)) continue;
    for (const auto& acceptor : port.acceptors) {
      accept_all(acceptor, [this, server = Endpoint{port.address, listener.port}](Tcp::socket visitor) {
        asio::co_spawn(io_, forward(std::move(visitor), server), asio::detached);
      });
    }
    ports_[listener.port] = std::move(port);
    added.push_back(listener.port);
  }
  return added;
}

Async<> Publisher::forward(Tcp::socket visitor, Endpoint server) {
  const auto tunnel = std::make_shared<Tunnel>(std::move(visitor));
  std::erase_if(tunnels_, [](const auto& each) { return each.expired(); });
  tunnels_.push_back(tunnel);
  const Tcp::endpoint endpoint(asio::ip::make_address(server.host), server.port);
  tunnel->far.assign(endpoint.protocol(), network_.socket(endpoint.protocol().family(), SOCK_STREAM).release());
  co_await tunnel->far.async_connect(endpoint, asio::use_awaitable);
  co_await relay(tunnel);
}

void Publisher::avoid(std::set<uint16_t> ports) {
  avoided_ = std::move(ports);
  if (std::any_of(ports_.begin(), ports_.end(),
                  [&](const auto& each) { return avoided_.contains(each.second.outside); }))
    close_all();
}

void Publisher::close_all() {
  publish({});
  for (const auto& each : std::exchange(tunnels_, {})) {
    if (const auto tunnel = each.lock()) tunnel->abort();
  }
}

std::map<uint16_t, uint16_t> Publisher::ports() const {
  std::map<uint16_t, uint16_t> ports;
  for (const auto& [inside, port] : ports_) ports[inside] = port.outside;
  return ports;
}

}  // namespace cordon
