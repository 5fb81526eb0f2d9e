#include "policy/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <vector>

#include "os/text.hpp"
#include "policy/host.hpp"

namespace cordon {
namespace {

/// IPv4 addresses are held as ::ffff:a.b.c.d.
using Bytes = std::array<unsigned char, 16>;

Bytes bytes_of(const std::string& address) {
  Bytes bytes{};
  inet_pton(AF_INET6, (contains(address, ":") ? address : "::ffff:" + address).c_str(), bytes.data());
  return bytes;
}

bool in_range(const Bytes& address, const std::string& base, size_t bits) {
  const Bytes prefix = bytes_of(base);
  if (!contains(base, ":")) bits += 96;
  for (size_t i = 0; i < bits; ++i) {
    if (((address.at(i / 8) ^ prefix.at(i / 8)) & (0x80 >> (i % 8))) != 0) return false;
  }
  return true;
}

Bytes embedded(const Bytes& address, ptrdiff_t offset) {
  Bytes inner = bytes_of("0.0.0.0");
  std::copy_n(address.begin() + offset, 4, inner.begin() + 12);
  return inner;
}

struct Range {
  const char* base;
  size_t bits;
  Scope scope;
};

Scope scope_of(const Bytes& address) {
  // NAT64 and 6to4 carry an IPv4 address, and reach it.
  if (in_range(address, "64:ff9b::", 96)) return scope_of(embedded(address, 12));
  if (in_range(address, "2002::", 16)) return scope_of(embedded(address, 2));
  // The first match decides. Clouds serve their credentials from the link-local ones and from three single addresses.
  static const std::vector<Range> kRanges = {{"127.0.0.0", 8, Scope::Loopback},
                                             {"0.0.0.0", 8, Scope::Loopback},
                                             {"::", 127, Scope::Loopback},
                                             {"169.254.0.0", 16, Scope::LinkLocal},
                                             {"fe80::", 10, Scope::LinkLocal},
                                             {"fd00:ec2::254", 128, Scope::LinkLocal},
                                             {"168.63.129.16", 32, Scope::LinkLocal},
                                             {"100.100.100.200", 32, Scope::LinkLocal},
                                             {"10.0.0.0", 8, Scope::Private},
                                             {"172.16.0.0", 12, Scope::Private},
                                             {"192.168.0.0", 16, Scope::Private},
                                             {"100.64.0.0", 10, Scope::Private},
                                             {"192.0.0.0", 24, Scope::Private},
                                             {"198.18.0.0", 15, Scope::Private},
                                             {"224.0.0.0", 3, Scope::Private},
                                             {"0.0.0.0", 0, Scope::Public},
                                             {"2001::", 32, Scope::Private},
                                             {"2000::", 3, Scope::Public}};
  const auto range = std::find_if(kRanges.begin(), kRanges.end(),
                                  [&](const Range& each) { return in_range(address, each.base, each.bits); });
  return range == kRanges.end() ? Scope::Private : range->scope;
}

}  // namespace

Scope scope_of(const std::string& address) { return scope_of(bytes_of(address)); }

bool looks_public(const std::string& host) {
  if (is_address(host)) return scope_of(host) == Scope::Public;
  const size_t dot = host.rfind('.');
  return dot != std::string::npos && !is_one_of(host.substr(dot + 1), {"localhost", "local", "localdomain", "internal",
                                                                       "intranet", "lan", "home", "corp", "arpa"});
}

bool is_localhost(const std::string& host) { return is_one_of(host, {"localhost", "127.0.0.1", "::1"}); }

}  // namespace cordon
