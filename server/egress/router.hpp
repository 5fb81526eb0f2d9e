#pragma once

#include <map>
#include <memory>

#include "egress/dialer.hpp"
#include "egress/gateway_process.hpp"
#include "egress/owner.hpp"

namespace cordon {

/// Judges, dials and journals every connection, and keeps track of those that the gateway has been given.
class Router {
 public:
  Router(asio::io_context& io, EgressOwner& owner, GatewayProcess& gateway);

  const Policy& policy() const { return policy_; }
  const Policy& policy_for(const std::string& host) const { return host == spared_host_ ? earlier_policy_ : policy_; }
  /// The most connections that may be open at once.
  size_t limit() const { return limit_; }
  Dialer& dialer() { return dialer_; }

  /// Applies at once, and cuts the connections that it does not allow.
  /// The host `spared` keeps the rules that it had, until the next time.
  void set_policy(Policy policy, const std::string& spared);
  /// With no target, the client speaks one of the proxy protocols.
  void admit(Fd client, std::optional<Endpoint> target);
  enum class Visitor { OfMachine, OfSession };
  void admit_visitor(Fd visitor, Fd server, Visitor from);
  void admit_name_client(Fd client);
  /// Those of the machine.
  void cut_visitors();
  /// Journals and announces a refusal, and returns the explanation. Port 0 stands for a look-up.
  std::string refuse(const Endpoint& endpoint, const Verdict& verdict);

  // What the gateway asks and tells. The questions throw TurnedAway.
  Async<Route> answer(Dial question);
  void answer(const NameServer& question);
  void answer(const JudgeRequest& question);
  void note(const ConnectionClosed& closed);
  void note(const RequestRefused& refused);
  /// Throws an Error unless the connection has a route.
  const Endpoint& target_of(ConnectionId id) const;
  /// The gateway has ended, and its connections with it.
  void forget_all() { passages_.clear(); }

 private:
  struct Passage {
    enum class Stage { Greeting, Dialling, Refused, Routed, Visiting, Inside, Cut };
    Stage stage = Stage::Greeting;
    Endpoint target = {};
    std::vector<Address> addresses = {};  ///< The one that was dialled, or all that the user's proxy may have.
    std::string server_name = {};
    bool is_read = false;   ///< The gateway asks about each of its requests.
    TcpSocket client = {};  ///< The other end of a proxy client's connection.

    bool has_route() const { return !target.host.empty() && (stage == Stage::Routed || stage == Stage::Cut); }
  };

  Async<> hand_over(Fd client, Endpoint target);
  Async<Route> route(Passage& passage);
  Async<Route> dial(Passage& passage);
  Verdict judge_dialling(const Endpoint& target, const Address& address) const;
  bool allows(const Passage& passage) const;
  void require_still_allowed(const Passage& passage) const;
  void require(const Endpoint& endpoint, const Verdict& verdict);
  /// Says so if there is none.
  bool has_room();
  void cut(const std::function<bool(const Passage&)>& is_doomed);

  asio::io_context& io_;
  EgressOwner& owner_;
  GatewayProcess& gateway_;
  Dialer dialer_;
  Policy policy_;
  std::string spared_host_;
  Policy earlier_policy_;
  std::map<ConnectionId, std::shared_ptr<Passage>> passages_;
  ConnectionId last_id_ = 0;
  size_t dialling_ = 0;
  size_t limit_;
  int64_t told_of_limit_ = 0;
};

/// Whether a name from the gateway is in the one spelling that rules are matched against.
bool is_normal_host(const std::string& host);

}  // namespace cordon
