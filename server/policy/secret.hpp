#pragma once

// A credential that commands can use but never see. docs/secrets.md explains the keys.

#include <optional>
#include <string>

#include "os/text.hpp"
#include "policy/access.hpp"
#include "policy/address.hpp"
#include "policy/host.hpp"

namespace cordon {

class Section;

struct Secret {
  std::string name;  ///< It is also the name of the variable that holds the placeholder.
  std::string from_env, from_file, from_command;
  std::vector<HostPattern> hosts;
  Strings methods, paths, headers;  ///< An empty list allows any.
  int64_t max_requests = 0;         ///< 0 stands for no limit.
  std::string git_user;             ///< If set, git offers the secret to its hosts as this user's password.
  std::optional<bool> enabled;
  CORDON_FIELDS(name, from_env, from_file, from_command, hosts, methods, paths, headers, max_requests, git_user,
                enabled)

  /// False for an entry that only switches an earlier definition on or off.
  bool is_defined() const { return !hosts.empty(); }
};

Secret parse_secret(const Section& secrets, const std::string& name);

/// How a secret may travel to an endpoint.
enum class SecretTransport { None, Tls, TlsOrPlain };
/// `scope` is that of the address where the connection ends.
SecretTransport transport_to(const Secret& secret, const Endpoint& endpoint, Scope scope);
/// Why the secret's rules forbid a request. Empty if they do not.
std::string objection_to(const Secret& secret, const std::string& method, const std::string& target);

}  // namespace cordon
