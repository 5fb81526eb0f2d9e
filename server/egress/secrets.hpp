#pragma once

#include <map>
#include <optional>

#include "egress/gateway_process.hpp"
#include "egress/owner.hpp"
#include "gateway/certificates.hpp"

namespace cordon {

/// Reads the secrets' values, gives the gateway those that are switched on, and counts their uses.
class Secrets {
 public:
  Secrets(EgressOwner& owner, GatewayProcess& gateway) : owner_(owner), gateway_(gateway) {}

  /// These are switched on from now on, and no others.
  void switch_on(const std::vector<Secret>& secrets);
  bool any_on() const { return !on_.empty(); }
  /// Notes values of the caller's variables, and reads the sources that are due. What goes wrong is announced.
  Async<> load(Variables offered, Strings search_path);
  /// Tells a new gateway all that it needs.
  void brief_gateway();

  /// The placeholders, git's settings for them, and where the session's certificate is.
  Variables variables(const std::string& temp_inside);
  /// Counts and journals a request. Throws TurnedAway if it must not be sent.
  void spend(const SpendSecrets& question, const Endpoint& target);

 private:
  Async<std::string> read_source(LiveSecret entry, Strings search_path);
  void write_certificates();
  SetSecrets message() const;
  void send_changes();

  EgressOwner& owner_;
  GatewayProcess& gateway_;
  std::map<std::string, LiveSecret> on_;
  Variables placeholders_;  ///< A secret keeps its own while it is switched off.
  Variables offered_;
  Turn loading_;
  std::string sent_;
  std::optional<SessionCa> authority_;
  SetCertificates certificates_;
  std::string certificates_stamp_;
};

}  // namespace cordon
