#pragma once

#include "policy/policy.hpp"
#include "session/state.hpp"

namespace cordon {

struct EnvironmentInputs {
  const std::string& session;
  const SessionState& record;
  const Policy& policy;
  bool brokers_signals;
  std::string proxy_url;  ///< empty if commands cannot reach the gateway
  bool transparent;       ///< they need no proxy settings
  const std::map<std::string, std::string>& redacted_files;
};

/// Which of the caller's `variables` a command loses, which it gains, and where its temp directory is.
Json call_environment(const EnvironmentInputs& call, const Json& variables);

}  // namespace cordon
