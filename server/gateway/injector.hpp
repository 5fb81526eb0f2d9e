#pragma once

// A connection to a host that a secret is for: the gateway reads each request, and each reply.

#include "gateway/connection.hpp"

namespace cordon {

struct Opened {
  ConnectionId id;
  std::shared_ptr<Tunnel> tunnel;
  Route route;
  std::string received;  ///< What has been read from the client already.
  bool tls;
};

Async<> relay_with_secrets(GatewayContext& context, Opened opened);

}  // namespace cordon
