#pragma once

#include <functional>

#include "policy/compile.hpp"
#include "session/state.hpp"

namespace cordon {

/// Is told of a file before it is read, and returns its path, or nothing to have it left out.
using WatchFile = std::function<std::string(const std::string&)>;

/// The logins in the user's own files and registry variables, each with the host that those files give it.
std::vector<Login> find_logins(const SessionState& record, const WatchFile& watched);

/// Proposes NAME@HOST secrets for logins and `variables` whose host only the project's files name. The agent can write
/// those files, so the result serves only to suggest a grant.
Strings guess_login_secrets(const SessionState& record, const Policy& policy, const Strings& variables);

}  // namespace cordon
