#pragma once

#include <map>
#include <optional>
#include <set>

#include "egress/gateway_process.hpp"
#include "egress/owner.hpp"
#include "gateway/certificates.hpp"

namespace cordon {

/// Reads the secrets' values, gives the gateway those that are switched on, and counts their uses.
class Secrets {
 public:
  Secrets(EgressOwner& owner, GatewayProcess& gateway) : owner_(owner), gateway_(gateway) {}

  /// These are switched on from now on, and no others. `reads_requests` says that the gateway opens TLS also without
  /// one.
  void switch_on(const std::vector<Secret>& secrets, Strings authority_files, bool reads_requests);
  bool any_on() const { return !on_.empty(); }
  /// Notes values of the caller's variables, and reads the sources that are due. What goes wrong is announced.
  Async<> load(Variables offered, Strings search_path);
  /// Tells a new gateway all that it needs.
  void brief_gateway();

  /// The placeholders, git's settings for them, and where the session's certificate is.
  Variables variables(const std::string& temp_inside);
  /// The authorities that a program inside is to trust, the session's own among them, as PEM.
  std::string trusted_inside();
  /// For the source() of each login that the policy switches on, its placeholder.
  Variables login_placeholders(const Policy& policy);
  /// Counts and journals a request. Throws TurnedAway if it must not be sent.
  void spend(const SpendSecrets& question, const Endpoint& target);

 private:
  const std::string& placeholder_for(const std::string& source);
  Async<std::string> run_source(std::string script, Strings search_path);
  Async<LiveSecret> read_source(LiveSecret entry, Strings search_path);
  bool opens_tls() const { return any_on() || reads_requests_; }
  void write_certificates();
  SetSecrets message() const;
  void send_changes();

  EgressOwner& owner_;
  GatewayProcess& gateway_;
  /// A secret has an entry for each of its logins. The key is its name, and the source of the value.
  std::map<std::pair<std::string, std::string>, LiveSecret> on_;
  bool reads_requests_ = false;
  int64_t asked_helper_ = 0;
  std::set<std::string> told_;
  Variables placeholders_;  ///< A secret keeps its own while it is switched off.
  Variables offered_;
  Strings authority_files_;
  Turn loading_;
  std::string sent_;
  std::optional<SessionCa> authority_;
  SetCertificates certificates_;
  std::string certificates_stamp_;
};

}  // namespace cordon
