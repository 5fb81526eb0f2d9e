#pragma once

// A connection to a host that a secret is for: the gateway reads each request, and each reply.

#include "gateway/connection.hpp"

namespace cordon {

struct Opened {
  std::shared_ptr<Tunnel> tunnel;
  Endpoint target;
  bool loopback;
  std::string received;  ///< from the client
  bool tls;
};

Async<> relay_with_secrets(GatewayContext& context, Opened opened);

}  // namespace cordon
