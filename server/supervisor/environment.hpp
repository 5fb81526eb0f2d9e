#pragma once

#include "protocol/control.hpp"
#include "sandbox/capabilities.hpp"
#include "session/state.hpp"

namespace cordon {

struct EnvironmentInputs {
  const std::string& session;
  const SessionState& record;
  const Policy& policy;
  const Capabilities& can;
  std::string proxy_url;
  bool transparent;  ///< Commands need no proxy settings.
  const Variables& redacted_files;
  Variables placeholders = {};  ///< Those of the logins that are switched on.
  Strings local_names = {};     ///< They mean loopback, as "localhost" does.
};

/// Puts git_wrapper.sh and the shells' prelude into the session's temp directory, if the backend needs them.
void provide_shell_files(const SessionState& record, const Capabilities& can);
CallContext call_context(const SessionState& record, const Capabilities& can);
/// Which of the caller's `variables` a command loses, and which it gains.
CallEnvironment call_environment(const EnvironmentInputs& call, const std::map<std::string, ValueKind>& variables);

}  // namespace cordon
