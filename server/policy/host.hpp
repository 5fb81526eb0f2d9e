#pragma once

// Hosts on the network, and the patterns that rules use for them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/reflect.hpp"

namespace cordon {

/// `host` is in its one spelling: a lower-case ASCII name without a trailing dot, or an address as inet_ntop writes it.
struct Endpoint {
  std::string host;
  uint16_t port = 0;
  CORDON_FIELDS(host, port)
  std::string text() const;
};

struct HostPattern {
  std::string host;   ///< It is spelled as in an Endpoint, or is "*.name" or "*".
  uint16_t port = 0;  ///< It is 0 if none was given.
  bool any_port = false;
  CORDON_FIELDS(host, port, any_port)
  std::string text() const;
};

std::optional<std::string> normalize_host(std::string_view host);
bool is_address(const std::string& host);
/// 0 for a scheme that is not known.
uint16_t usual_port(const std::string& scheme);
/// Takes HOST, HOST:PORT, HOST:* or a pasted URL.
std::optional<HostPattern> parse_host_pattern(std::string_view text);
/// Takes a URL or HOST[:PORT]. Nothing for spellings on which URL parsers disagree.
std::optional<Endpoint> parse_endpoint(std::string_view text, uint16_t default_port = 443);

}  // namespace cordon
