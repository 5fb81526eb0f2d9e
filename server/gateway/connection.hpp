#pragma once

// One connection from inside: learn where it wants to go, judge that, dial, and relay.

#include <map>

#include "gateway/relay.hpp"
#include "gateway/upstream.hpp"
#include "gateway/vault.hpp"
#include "gateway/wire.hpp"
#include "policy/judge.hpp"
#include "session/directory.hpp"

namespace cordon {

/// What connections need from the gateway.
struct GatewayContext {
  SessionDir session;
  std::map<std::string, std::string> user_environment;
  std::string credentials;  ///< that a proxy client has to give; empty where only the session can reach the port
  Vault& vault;
  std::function<std::string(const Endpoint&, const Verdict&)> on_refusal;  ///< returns the explanation
  std::function<void(const Endpoint&)> on_connect;
  std::function<void(const std::string&)> on_failure;
  Policy policy = {};
  std::string spared_host = {};  ///< is still judged by `earlier_policy`
  Policy earlier_policy = {};
  /// getaddrinfo blocks, and one slow name must not hold up the others.
  std::optional<asio::thread_pool> resolvers = {};

  const Policy& policy_for(const std::string& host) const { return host == spared_host ? earlier_policy : policy; }
};

class Connection {
 public:
  /// With no `target`, the client speaks one of the proxy protocols.
  Connection(GatewayContext& context, Tcp::socket client, std::optional<Endpoint> target);
  Async<> run();
  /// Cuts the connection if the policy no longer allows it.
  void judge_again();
  void abort() { tunnel_->abort(); }

 private:
  enum class Protocol { Direct, Socks, HttpConnect, HttpRequest };

  Async<> establish();
  Async<> greet_proxy_client();
  Async<> greet_socks_client();
  Async<> dial();
  Async<Strings> resolve(std::string host);
  Async<> connect(Strings addresses, uint16_t port);
  Async<> open_tunnel_upstream();
  Async<> check_server_name();
  Async<> decide_whether_to_open();
  Async<> receive(std::function<Parse(std::string_view)> parse);
  Async<> say(std::string text);
  std::string failure_reply(int status, const std::string& text) const;
  void require(const Endpoint& endpoint, const Verdict& verdict);
  void require_name(const std::string& spelled);

  GatewayContext& context_;
  std::shared_ptr<Tunnel> tunnel_;
  asio::steady_timer deadline_;
  Protocol protocol_ = Protocol::Direct;
  std::optional<Endpoint> target_;
  std::optional<UpstreamProxy> upstream_;
  std::string address_;                  ///< the one that was dialled, unless a proxy did
  std::map<std::string, bool> checked_;  ///< the name's allowed addresses, and whether each is this machine's own
  std::string server_name_;
  std::string inbox_;  ///< read from the client and not yet passed on
  bool can_reply_ = true;
  bool opened_ = false;  ///< a secret is for this host, so the gateway reads the requests
};

}  // namespace cordon
