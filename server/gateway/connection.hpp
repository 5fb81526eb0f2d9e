#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "gateway/relay.hpp"
#include "gateway/uplink.hpp"
#include "gateway/vault.hpp"
#include "gateway/wire.hpp"

namespace cordon {

struct GatewayContext {
  Uplink supervisor;
  Vault vault = {};
  std::string credentials = {};  ///< See GatewaySetup.
};

/// One connection from inside: it learns where the client wants to go, asks for a route there, and relays.
class Connection {
 public:
  Connection(GatewayContext& context, ConnectionId id, std::shared_ptr<Tunnel> tunnel);

  /// Without a route, the client speaks one of the proxy protocols. False if it was turned away.
  Async<bool> run(std::optional<Route> route);

 private:
  enum class Protocol { Direct, Socks, HttpConnect, HttpRequest };

  Async<> establish(std::optional<Route> route);
  Async<Endpoint> greet_proxy_client();
  Async<Endpoint> greet_socks_client();
  Async<> check_server_name();
  Async<> require_name(std::string spelled);
  Async<> decide_whether_to_open();
  Async<> receive(std::function<Parse(std::string_view)> parse);
  Async<> say(std::string text);
  void cut_after(Duration time);
  std::string failure_reply(const TurnedAway& refusal) const;

  GatewayContext& context_;
  ConnectionId id_;
  std::shared_ptr<Tunnel> tunnel_;
  asio::steady_timer deadline_;
  Protocol protocol_ = Protocol::Direct;
  Route route_;
  std::string inbox_;  ///< What has been read from the client and not yet passed on.
  bool can_reply_ = true;
  bool lacks_token_ = false;
  bool opened_ = false;  ///< A secret is for this host, so the gateway reads the requests.
};

}  // namespace cordon
