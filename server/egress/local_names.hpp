#pragma once

#include <set>

#include "policy/policy.hpp"

namespace cordon {

/// The names that /etc/hosts gives to loopback. Inside, they lead to the session's own servers.
class LocalNames {
 public:
  /// A rule that allows the very name is about a server of the machine's, and comes first.
  std::optional<uint32_t> address_of(const std::string& name, const Policy& policy);
  /// Up to a few dozen, because some such files are lists of advertisers.
  Strings first_few(const Policy& policy);

 private:
  void refresh();

  std::optional<std::string> stamp_;
  std::map<std::string, uint32_t> addresses_;
  Strings first_;
};

}  // namespace cordon
