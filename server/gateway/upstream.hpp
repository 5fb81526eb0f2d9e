#pragma once

#include <map>
#include <optional>
#include <string>

#include "os/text.hpp"
#include "policy/host.hpp"

namespace cordon {

struct UpstreamProxy {
  Endpoint endpoint;
  std::string authorization;  ///< The value of Proxy-Authorization. It may be empty.
};

/// The user's own proxy for `target`, going by HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY in `environment`.
/// Throws for one that Cordon cannot speak to: going round it could break the user's rules.
std::optional<UpstreamProxy> upstream_for(const Variables& environment, const Endpoint& target);

/// The addresses of a name, in their one spelling. Blocks. Empty if there are none.
Strings look_up(const std::string& host);
/// Whether an address is one of this machine's.
bool is_own_address(const std::string& address);

}  // namespace cordon
