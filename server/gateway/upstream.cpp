#include "gateway/upstream.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "os/error.hpp"
#include "policy/address.hpp"

namespace cordon {
namespace {

/// Lower case wins, as in curl.
std::string proxy_setting(const Variables& environment, const std::string& name) {
  for (const auto& spelling : {lower(name), name}) {
    if (const auto found = environment.find(spelling); found != environment.end() && !found->second.empty())
      return found->second;
  }
  return "";
}

bool in_ipv4_range(const std::string& host, const std::string& range) {
  const size_t slash = range.find('/');
  const int64_t bits = parse_number(range.substr(slash + 1)).value_or(-1);
  in_addr address{};
  in_addr base{};
  return bits >= 0 && bits <= 32 && inet_pton(AF_INET, host.c_str(), &address) == 1 &&
         inet_pton(AF_INET, range.substr(0, slash).c_str(), &base) == 1 &&
         uint64_t{ntohl(address.s_addr ^ base.s_addr)} >> (32 - bits) == 0;
}

bool bypasses(std::string entry, const Endpoint& target) {
  if (contains(entry, "/")) return in_ipv4_range(target.host, entry);
  if (entry == "*") return true;
  entry.erase(0, entry.find_first_not_of("*."));
  const auto pattern = parse_host_pattern(entry);
  return pattern && (pattern->port == 0 || pattern->port == target.port) &&
         (target.host == pattern->host || target.host.ends_with("." + pattern->host));
}

std::optional<std::string> spelled(const sockaddr* address) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return std::nullopt;
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  if (getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) return std::nullopt;
  return normalize_host(text.data());
}

}  // namespace

std::optional<UpstreamProxy> upstream_for(const Variables& environment, const Endpoint& target) {
  std::string url = target.port == 80 ? proxy_setting(environment, "HTTP_PROXY") : "";
  for (const char* name : {"HTTPS_PROXY", "ALL_PROXY"}) url = url.empty() ? proxy_setting(environment, name) : url;
  if (url.empty() || target.host == "localhost" ||
      (is_address(target.host) && scope_of(target.host) == Scope::Loopback))
    return std::nullopt;
  std::string exceptions = proxy_setting(environment, "NO_PROXY");
  std::replace(exceptions.begin(), exceptions.end(), ' ', ',');
  for (const auto& entry : split(exceptions, ',')) {
    if (bypasses(entry, target)) return std::nullopt;
  }
  if (!contains(url, "://")) url = "http://" + url;
  const auto endpoint = parse_endpoint(url);
  if (!lower(url).starts_with("http://") || !endpoint)
    fail("Cordon can pass connections only to an http:// proxy, and the user's proxy settings name another kind");
  const size_t start = url.find("://") + 3;
  const size_t at = url.rfind('@');
  return UpstreamProxy{
      *endpoint, at == std::string::npos ? "" : basic_authorization(percent_decoded(url.substr(start, at - start)))};
}

Strings look_up(const std::string& host) {
  if (is_address(host)) return {host};
  if (host == "localhost" || host.ends_with(".localhost")) return {"127.0.0.1", "::1"};
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  Strings addresses;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0) return addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    if (auto address = spelled(each->ai_addr)) addresses.push_back(std::move(*address));
  }
  freeaddrinfo(found);
  return addresses;
}

bool is_own_address(const std::string& address) {
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) return true;
  bool own = false;
  for (const ifaddrs* each = interfaces; each != nullptr; each = each->ifa_next)
    own = own || spelled(each->ifa_addr) == address;
  freeifaddrs(interfaces);
  return own;
}

}  // namespace cordon
