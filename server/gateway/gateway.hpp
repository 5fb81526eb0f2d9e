#pragma once

#include <functional>
#include <map>
#include <memory>

#include "policy/policy.hpp"
#include "sandbox/private_network.hpp"
#include "session/directory.hpp"

namespace boost::asio {
class io_context;
}

namespace cordon {

class Vault;

/// The only way out of a session. It runs on the supervisor's thread, so if that ends, the network is closed.
class Gateway {
 public:
  struct Setup {
    SessionDir session;
    PrivateNetwork* network;  ///< null where the session shares the host's loopback
    std::map<std::string, std::string> user_environment;
    Vault& vault;
    /// Something that the model should know, and whether the user should too.
    std::function<void(const std::string& text, bool for_user)> tell;
    /// Before anything passes. If it throws, nothing does.
    std::function<void(const Endpoint&)> on_connect;
  };

  /// It starts with no host allowed.
  Gateway(boost::asio::io_context& io, Setup setup);
  ~Gateway();
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;

  /// Applies at once, and cuts the connections that it does not allow.
  /// The host `spared` keeps the rules that it had, until the next time.
  void follow(const Policy& policy, const std::string& spared);
  /// Looks for servers that have started or ended inside.
  void publish_ports();
  /// For when no job is left. What a server has sent still reaches its visitors.
  void withdraw_ports();

  /// Whether clients get through without proxy settings.
  bool transparent() const;
  uint16_t port() const;
  std::string proxy_url() const;
  std::map<uint16_t, uint16_t> published_ports() const;
  /// Rules that it cannot put into effect now.
  Strings problems() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cordon
