#pragma once

// A credential that commands can use but never see. docs/secrets.md explains the keys.

#include <optional>
#include <string>

#include "os/text.hpp"
#include "policy/host.hpp"

namespace cordon {

class Section;

/// The name under which signatures by the user's ssh agent are granted.
constexpr const char* kSshSecret = "ssh";

struct Secret {
  std::string name;  ///< also the variable that holds its placeholder
  std::string from_env, from_file, from_command;
  std::vector<HostPattern> hosts;
  Strings methods, paths, headers;  ///< empty for any
  int64_t max_requests = 0;         ///< 0 for no limit
  std::string git_user;             ///< if set, git offers the secret to its hosts as this user's password
  std::optional<bool> enabled;

  /// False for an entry that only switches an earlier definition on or off.
  bool is_defined() const { return !hosts.empty(); }
};

Secret parse_secret(const Section& secrets, const std::string& name);

/// How a secret may travel to an endpoint.
enum class SecretTransport { None, Tls, TlsOrPlain };
/// `loopback` says that the connection ends on this machine.
SecretTransport transport_to(const Secret& secret, const Endpoint& endpoint, bool loopback);
/// Why the secret's rules forbid a request. Empty if they do not.
std::string objection_to(const Secret& secret, const std::string& method, const std::string& target);

}  // namespace cordon
