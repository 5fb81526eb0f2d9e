#pragma once

#include <optional>

#include "gateway/gateway.hpp"
#include "gateway/ssh_agent.hpp"
#include "gateway/vault.hpp"
#include "sandbox/backend.hpp"
#include "session/policy_source.hpp"

namespace cordon {

/// A session's ways out, kept in step with its policy: the gateway, the secrets and the ssh agent.
class Egress {
 public:
  struct Setup {
    SessionDir session;
    const SessionState& record;
    Backend& backend;
    std::function<void(const std::string& text, bool for_user)> tell;
    std::function<void(const Endpoint&)> on_connect;
    std::function<const Policy&()> current_policy;
    std::function<void(const Strings&)> spend;
  };
  struct OpenCall {
    const Policy& policy;
    int64_t began;
  };

  Egress(boost::asio::io_context& io, Setup setup);
  Gateway& gateway() { return gateway_; }
  Vault& vault() { return vault_; }
  /// Empty if commands cannot reach the gateway.
  std::string proxy_url() const { return admitted_ ? gateway_.proxy_url() : ""; }

  /// `spared` is a host that keeps the rules that it had, until the next time.
  void follow(const LoadedPolicy& loaded, const std::vector<OpenCall>& calls, const std::string& spared);
  void close();
  /// Sets up what a call needs for secrets and ssh, and returns the variables that point to it.
  Vault::Variables furnish(const Policy& policy, const std::string& temp_inside);

 private:
  bool approve(const Signature& signature);

  boost::asio::io_context& io_;
  Setup setup_;
  Vault vault_;
  Gateway gateway_;
  bool admitted_;
  std::optional<SshAgent> ssh_agent_;
  std::string certificates_stamp_;
};

}  // namespace cordon
