#pragma once

// What the user's git configuration says.

#include "session/state.hpp"

namespace cordon {

/// The values of the keys that match a pattern such as "remote.*.url" or "commit..gpgsign".
Strings git_values(const std::string& file, const std::string& pattern);
/// The same for the user's and the project's configuration, in the order in which git reads them.
Strings git_settings(const SessionState& record, const std::string& pattern);
bool has_credential_helper(const SessionState& record);

}  // namespace cordon
