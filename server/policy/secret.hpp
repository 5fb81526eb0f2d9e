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

/// A credential in one of the user's files or variables.
struct Login {
  std::string name = {};   ///< What its tool calls it, such as the id of one of Maven's servers.
  std::string key = {};    ///< The name of its setting.
  std::string value = {};  ///< It is empty if the setting only refers to a variable.
  std::string variable = {};
  std::string file = {};
  std::string usual = {};  ///< Where its tool usually finds that file.
  Endpoint host = {};      ///< It is empty if none of the user's files names one.
  bool plain = false;      ///< Its tool is set up to send it without TLS.
  bool any_port = false;
  CORDON_FIELDS(name, key, value, variable, file, usual, host, plain, any_port)

  /// It is the same for two logins that always have the same value.
  std::string source() const { return variable.empty() ? "=" + value : "$" + variable; }
};

/// Which requests a secret may go into, besides what its own lists say.
enum class SecretPurpose { Any, Reading, Git, ReadingAndGit };
CORDON_WORDS(SecretPurpose, "any", "reading", "git", "reading-and-git")

struct Secret {
  std::string name;  ///< For a profile's secret, it is also the name of the variable that holds the placeholder.
  std::string from_env, from_file, from_command;
  std::vector<HostPattern> hosts;
  Strings methods, paths, headers;  ///< An empty list allows any.
  int64_t max_requests = 0;         ///< 0 stands for no limit.
  std::string git_user;             ///< If set, git offers the secret to its hosts as this user's password.
  std::optional<bool> enabled;
  // These are for the secrets of policy/login.hpp.
  std::vector<Login> logins;
  bool from_helper = false;  ///< git's credential helper gives the value, and the user's name.
  bool plain = false;        ///< It may travel without TLS.
  SecretPurpose purpose = SecretPurpose::Any;
  CORDON_FIELDS(name, from_env, from_file, from_command, hosts, methods, paths, headers, max_requests, git_user,
                enabled, logins, from_helper, plain, purpose)

  bool is_login() const { return from_helper || !logins.empty(); }

  /// False for an entry that only switches an earlier definition on or off.
  bool is_defined() const { return !hosts.empty(); }
};

Secret parse_secret(const Section& secrets, const std::string& name);

/// How a secret may travel to an endpoint.
enum class SecretTransport { None, Tls, TlsOrPlain };
/// `scope` is that of the address where the connection ends.
SecretTransport transport_to(const Secret& secret, const Endpoint& endpoint, Scope scope);
bool fits_purpose(SecretPurpose purpose, const std::string& method, const std::string& target,
                  const std::string& content_type);
/// Why the secret's rules forbid a request. Empty if they do not.
std::string objection_to(const Secret& secret, const std::string& method, const std::string& target);

}  // namespace cordon
