#include "policy/host.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <idn2.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <map>

#include "os/text.hpp"

namespace cordon {
namespace {

std::optional<std::string> normalize_address(const std::string& text) {
  std::array<char, INET6_ADDRSTRLEN> spelling{};
  in6_addr six{};
  in_addr four{};
  if (inet_pton(AF_INET6, text.c_str(), &six) == 1) {
    if (IN6_IS_ADDR_V4MAPPED(&six)) return inet_ntop(AF_INET, &six.s6_addr[12], spelling.data(), spelling.size());
    return inet_ntop(AF_INET6, &six, spelling.data(), spelling.size());
  }
  // Some parsers read a leading zero as octal and some as decimal, so only the plain spelling counts.
  const bool plain = inet_pton(AF_INET, text.c_str(), &four) == 1 &&
                     text == inet_ntop(AF_INET, &four, spelling.data(), spelling.size());
  return plain ? std::optional(text) : std::nullopt;
}

std::string to_ascii(const std::string& name) {
  if (std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; })) return lower(name);
  char* converted = nullptr;
  if (idn2_to_ascii_8z(name.c_str(), &converted, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) != IDN2_OK) return "";
  std::string ascii = converted;
  idn2_free(converted);
  return ascii;
}

struct Authority {
  std::string scheme, host, port;
};

std::optional<Authority> split_authority(std::string_view text) {
  Authority parts;
  if (const size_t end = text.find("://"); end != kNone && text.find_first_of("/?#\\@") == end + 1) {
    parts.scheme = lower(text.substr(0, end));
    text.remove_prefix(end + 3);
  }
  text = text.substr(0, text.find_first_of("/?#"));
  if (contains(text, "\\")) return std::nullopt;
  text.remove_prefix(text.rfind('@') + 1);
  const size_t colon = text.rfind(':');
  const bool bare_ipv6 = colon != text.find(':') && !text.starts_with('[');
  if (colon != kNone && !bare_ipv6 && !text.ends_with(']')) {
    parts.port = text.substr(colon + 1);
    if (parts.port.empty()) return std::nullopt;
    text = text.substr(0, colon);
  }
  parts.host = text;
  return parts;
}

/// 0 if the text names no port, nothing if it names a bad one.
std::optional<uint16_t> port_of(const Authority& parts) {
  if (parts.port.empty()) return usual_port(parts.scheme);
  const int64_t port = parse_number(parts.port).value_or(0);
  return port > 0 && port <= UINT16_MAX ? std::optional(static_cast<uint16_t>(port)) : std::nullopt;
}

std::string with_port(const std::string& host, const std::string& port) {
  if (port.empty()) return host;
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace

std::string Endpoint::text() const { return with_port(host, std::to_string(port)); }

std::string HostPattern::text() const {
  if (any_port) return with_port(host, "*");
  return with_port(host, port == 0 ? "" : std::to_string(port));
}

uint16_t usual_port(const std::string& scheme) {
  static const std::map<std::string, uint16_t> kSchemes = {
      {"http", 80},  {"ws", 80},  {"https", 443},     {"wss", 443},         {"ssh", 22},     {"git+ssh", 22},
      {"git", 9418}, {"ftp", 21}, {"postgres", 5432}, {"postgresql", 5432}, {"mysql", 3306}, {"redis", 6379}};
  return kSchemes.contains(scheme) ? kSchemes.at(scheme) : 0;
}

bool is_address(const std::string& host) { return normalize_address(host).has_value(); }

std::optional<std::string> normalize_host(std::string_view host) {
  if (host.find('\0') != kNone || host.size() > 1024) return std::nullopt;
  if (host.starts_with('[') && host.ends_with(']'))
    return normalize_address(std::string(host.substr(1, host.size() - 2)));
  std::string name = to_ascii(std::string(host));
  if (name.ends_with('.')) name.pop_back();
  if (auto address = normalize_address(name)) return address;
  if (name.empty() || name.size() > 253 || name.starts_with('.') || name.ends_with('.') || contains(name, "..") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != kNone) {
    return std::nullopt;
  }
  // Resolvers take "2130706433" and "0x7f.1" for addresses.
  const std::string last = name.substr(name.rfind('.') + 1);
  if (last.starts_with("0x") || last.find_first_not_of("0123456789") == kNone) return std::nullopt;
  return name;
}

std::optional<HostPattern> parse_host_pattern(std::string_view text) {
  auto parts = split_authority(trim(text));
  // Read as a URL, "10.0.0.0/8" would quietly mean one address.
  if (!parts || (parts->scheme.empty() && is_address(parts->host) && contains(text, "/"))) return std::nullopt;
  HostPattern pattern;
  pattern.any_port = parts->port == "*";
  const auto port = pattern.any_port ? std::optional<uint16_t>(0) : port_of(*parts);
  if (!port) return std::nullopt;
  // A pasted web address means the site, whichever of the two schemes it had.
  const bool web = parts->port.empty() && (*port == 80 || *port == 443);
  pattern.port = web ? 0 : *port;
  if (parts->host == "*") {
    pattern.host = "*";
    return pattern;
  }
  const bool wild = parts->host.starts_with("*.");
  const auto host = normalize_host(std::string_view(parts->host).substr(wild ? 2 : 0));
  if (!host || (wild && is_address(*host))) return std::nullopt;
  pattern.host = wild ? "*." + *host : *host;
  return pattern;
}

std::optional<Endpoint> parse_endpoint(std::string_view text, uint16_t default_port) {
  const auto parts = split_authority(trim(text));
  if (!parts) return std::nullopt;
  const auto host = normalize_host(parts->host);
  const auto port = port_of(*parts);
  if (!host || !port) return std::nullopt;
  return Endpoint{*host, *port == 0 ? default_port : *port};
}

}  // namespace cordon
