#pragma once

// A connection to a host that has a secret, or rules for requests: the gateway reads each request, and each reply.

#include "gateway/connection.hpp"

namespace cordon {

struct Opened {
  ConnectionId id;
  std::shared_ptr<Tunnel> tunnel;
  Route route;
  std::string received;  ///< What has been read from the client already.
  bool tls;
};

Async<> relay_requests(GatewayContext& context, Opened opened);

}  // namespace cordon
