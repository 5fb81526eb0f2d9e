#include "policy/secret.hpp"

#include <fmt/format.h>

#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/document.hpp"
#include "policy/profile.hpp"
#include "policy/request_rule.hpp"

namespace cordon {
namespace {

/// npm's audits only ask, although they use POST.
Strings reading_posts() {
  return {"*/-/npm/v1/security/advisories/bulk", "*/-/npm/v1/security/audits", "*/-/npm/v1/security/audits/quick"};
}

/// A registry of images trades the login for a token, which commands see, so it must be one that can only pull.
bool asks_for_a_stronger_token(const std::string& target) {
  const size_t query = target.find('?');
  for (std::string field : query == kNone ? Strings{} : split(target.substr(query + 1), '&')) {
    replace_all(field, "+", " ");
    field = lower(percent_decoded(field));
    if (contains(field, "offline_token=")) return true;
    const size_t scopes = field.find("scope=");
    for (const auto& scope : scopes == kNone ? Strings{} : split(field.substr(scopes), ' ')) {
      if (std::count(scope.begin(), scope.end(), ':') >= 2 &&
          (!scope.ends_with(":pull") || contains(scope, ";") || contains(scope, ",")))
        return true;
    }
  }
  return false;
}

}  // namespace

Secret parse_secret(const Section& secrets, const std::string& name) {
  if (!is_variable_name(name) || name == kSshSecret) secrets.complain(name, "is not the name of a variable");
  const Section entry =
      secrets.section(name, {"from", "hosts", "enabled", "methods", "paths", "headers", "max_requests", "git_user"});
  const Section from = entry.section("from", {"env", "file", "command"});
  Secret secret;
  secret.name = name;
  secret.enabled = entry.flag("enabled");
  if (entry.keys() == Strings{"enabled"}) return secret;

  secret.from_env = from.text("env");
  secret.from_file = from.text("file");
  secret.from_command = from.is_list("command") ? shell_join(from.list("command")) : from.text("command");
  if ((secret.from_env + secret.from_file + secret.from_command).empty())
    entry.complain("from", "needs env, file or command");
  if (!secret.from_env.empty() && !is_variable_name(secret.from_env))
    from.complain("env", "is not the name of a variable");
  if (!secret.from_file.empty() && !secret.from_file.starts_with('/') && !secret.from_file.starts_with("~/"))
    from.complain("file", "must start with / or ~/");
  for (const auto& host : entry.list("hosts")) {
    const auto pattern = parse_host_pattern(host);
    if (!pattern || pattern->host == "*" || pattern->any_port)
      entry.complain("hosts", fmt::format("\"{}\" is not a host, such as api.example.com or localhost:8080", host));
    secret.hosts.push_back(*pattern);
  }
  if (secret.hosts.empty()) entry.complain("hosts", "must name the hosts that the secret is for");
  for (const auto& method : entry.list("methods")) secret.methods.push_back(lower(method));
  for (const auto& header : entry.list("headers")) secret.headers.push_back(lower(header));
  secret.paths = parse_request_paths(entry);
  if (entry.number("max_requests") == 0) entry.complain("max_requests", "must be at least 1");
  secret.max_requests = entry.number("max_requests").value_or(0);
  secret.git_user = entry.text("git_user");
  if (!secret.git_user.empty() && !is_variable_name(secret.git_user))
    entry.complain("git_user", "takes letters, digits, - _ and .");
  return secret;
}

SecretTransport transport_to(const Secret& secret, const Endpoint& endpoint, Scope scope) {
  SecretTransport transport = SecretTransport::None;
  for (const HostPattern& pattern : secret.hosts) {
    const bool named = pattern.host == endpoint.host || (is_localhost(pattern.host) && is_localhost(endpoint.host)) ||
                       (pattern.host.starts_with("*.") && endpoint.host.ends_with(pattern.host.substr(1)));
    if (!named || endpoint.port != (pattern.port == 0 ? 443 : pattern.port)) continue;
    const bool plain = secret.plain || (scope == Scope::Loopback && pattern.port != 0);
    transport = std::max(transport, plain ? SecretTransport::TlsOrPlain : SecretTransport::Tls);
  }
  return transport;
}

bool fits_purpose(SecretPurpose purpose, const std::string& method, const std::string& target,
                  const std::string& content_type) {
  if (purpose == SecretPurpose::Any) return true;
  // A forge's API takes a file's name at the end of a path, with its slashes encoded, and its content from the query.
  const auto is_at = [&](const Strings& paths) {
    return !contains(lower(target), "%2f") && is_allowed_path(paths, target);
  };
  const auto is_pack = [&](const std::string& service) {
    return method == "POST" && !contains(target, "?") && is_at({"*/" + service}) &&
           content_type == "application/x-" + service + "-request";
  };
  const bool reads = is_one_of(method, {"GET", "HEAD"}) && !asks_for_a_stronger_token(target);
  if (is_pack("git-upload-pack")) return true;
  if (purpose != SecretPurpose::Git && (reads || (method == "POST" && is_at(reading_posts())))) return true;
  if (purpose == SecretPurpose::Reading) return false;
  return (reads && is_at({"*/info/refs"})) || is_pack("git-receive-pack") ||
         is_at({"*.git/info/lfs/*", "*.git/gitlab-lfs/*"});
}

std::string objection_to(const Secret& secret, const std::string& method, const std::string& target) {
  // Their whole purpose is to echo the request.
  if (is_one_of(lower(method), {"trace", "track"})) return "no secret goes into a TRACE request";
  if (!secret.methods.empty() && std::count(secret.methods.begin(), secret.methods.end(), lower(method)) == 0)
    return fmt::format("its rules allow only the methods {}", join(secret.methods, ", "));
  if (!secret.paths.empty() && !is_allowed_path(secret.paths, target))
    return fmt::format("its rules allow only the paths {}", join(secret.paths, ", "));
  return "";
}

}  // namespace cordon
