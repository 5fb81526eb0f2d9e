#pragma once

// What ssh's configuration consists of.

#include "policy/policy.hpp"

namespace cordon {

struct SshSetup {
  Strings configs;            ///< The first one, and all that it includes.
  Strings public_files = {};  ///< The known hosts, public keys and certificates that they name.
  Strings listed = {};        ///< The directories in which an Include has a pattern.
  std::string agent = {};     ///< The socket of the agent that they choose for every host, if they do.
};

SshSetup read_ssh_setup(const std::string& config, const std::string& home);

/// Opens the public parts of the user's set-up. It follows no file that the agent could change, and opens nothing
/// that has a private key in it or that the user has hidden.
std::vector<BuiltinRule> rules_for_ssh(const Policy& policy, const SshSetup& setup);

}  // namespace cordon
