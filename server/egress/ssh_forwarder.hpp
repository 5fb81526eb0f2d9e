#pragma once

#include <optional>

#include "egress/gateway_process.hpp"
#include "egress/owner.hpp"
#include "loop/streams.hpp"

namespace cordon {

/// Offers commands an ssh agent. The gateway reads their requests, and this passes the allowed ones to the user's
/// agent.
class SshForwarder {
 public:
  SshForwarder(asio::io_context& io, EgressOwner& owner, GatewayProcess& gateway)
      : io_(io), owner_(owner), gateway_(gateway) {}

  /// Opens the socket if the policy wants one, and returns the variable that points to it.
  Variables variables(const Policy& policy, const std::string& temp_inside);
  /// Lists the keys if there is nothing to sign. A refusal is the agent's own kind of failure.
  Async<AgentReply> answer(Strings bindings, std::optional<SignWithSsh> signature);

 private:
  asio::io_context& io_;
  EgressOwner& owner_;
  GatewayProcess& gateway_;
  std::optional<Listener> listener_;
};

}  // namespace cordon
