#pragma once

#include <optional>

#include "egress/gateway_process.hpp"
#include "egress/owner.hpp"
#include "loop/streams.hpp"

namespace cordon {

/// Gives commands a GnuPG home with the user's public keys, and an agent that can only sign. The gateway reads their
/// requests, and this puts each to the user's agent in words of its own.
class GpgForwarder {
 public:
  GpgForwarder(asio::io_context& io, EgressOwner& owner, GatewayProcess& gateway)
      : io_(io), owner_(owner), gateway_(gateway) {}

  /// Whether the policy wants that home, and the public keys have yet to be exported for it.
  bool lacks_keys(const Policy& policy) const;
  Async<> export_keys();
  /// Sets the home up if the policy wants one, and returns the variable that points to it.
  Variables variables(const Policy& policy, const std::string& temp_inside);
  Async<AgentReply> answer(AskGpgAgent question);

 private:
  Command outside(const std::string& script, int seconds) const;
  std::string stamp_of_keys() const;

  asio::io_context& io_;
  EgressOwner& owner_;
  GatewayProcess& gateway_;
  std::optional<Listener> listener_;
  std::optional<std::string> exported_;  ///< The stamp that the keyring had.
  std::string keys_;
  bool written_ = false;
  Turn asking_;
};

}  // namespace cordon
