#include "policy/login.hpp"

#include "os/path.hpp"
#include "policy/profile.hpp"

namespace cordon {

std::string LoginSecretName::text() const {
  const bool is_bare = host.port == 443 && !contains(host.host, ":") && (contains(host.host, ".") || !login.empty());
  return (login.empty() ? "" : login + "@") + (is_bare ? host.host : host.text()) +
         std::string(writes ? kWithWrites : "");
}

std::optional<LoginSecretName> parse_login_secret(std::string_view text) {
  LoginSecretName name;
  name.writes = text.ends_with(kWithWrites);
  if (name.writes) text.remove_suffix(kWithWrites.size());
  if (text.find_first_of("@.:") == kNone) return std::nullopt;
  if (const size_t at = text.find('@'); at != kNone) {
    name.login = text.substr(0, at);
    text.remove_prefix(at + 1);
    if (!is_variable_name(name.login)) return std::nullopt;
  }
  const auto host = contains(text, "@") ? std::nullopt : parse_endpoint(text);
  if (!host) return std::nullopt;
  name.host = *host;
  return name;
}

std::optional<Secret> login_secret(const LoginSecretName& name, const std::vector<Login>& known) {
  Secret secret;
  secret.name = name.without_writes();
  secret.hosts = {{name.host.host, name.host.port}};
  // From another header, a server might store the value where the agent can read it back.
  secret.headers = {"authorization", "private-token", "deploy-token", "job-token", "x-api-key", "x-jfrog-art-api"};
  secret.purpose = name.login == kGitCredential ? SecretPurpose::Git : SecretPurpose::Reading;
  if (secret.purpose == SecretPurpose::Git) {
    secret.from_helper = true;
    secret.git_user = "cordon";
    return secret;
  }
  for (const Login& login : known) {
    const bool is_for_host = login.host.text() == name.host.text();
    const bool fits_host = is_for_host || (login.any_port && login.host.host == name.host.host);
    if (name.login.empty() ? !fits_host : login.name != name.login) continue;
    secret.logins.push_back(login);
    secret.plain = secret.plain || (is_for_host && login.plain);
  }
  if (secret.logins.empty() && name.login.empty()) return std::nullopt;
  if (secret.logins.empty()) secret.logins.push_back({.name = name.login, .variable = name.login});
  return secret;
}

std::string describe_source(const Secret& secret, const std::string& home) {
  if (secret.from_helper) return "git's credential helper";
  Strings sources;
  for (const Login& login : secret.logins)
    add_once(sources, login.file.empty() ? "$" + login.name : escape_controls(abbreviate(login.file, home)));
  return join(sources, ", ");
}

}  // namespace cordon
