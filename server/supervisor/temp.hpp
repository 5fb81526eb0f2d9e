#pragma once

#include <string>

namespace cordon {

/// Returns the session's temp directory: `known` if that is still this user's own, else a new one. Below it, `tmp`
/// and `var-tmp` are the agent's.
std::string prepare_temp(const std::string& known);

/// Makes it again, at the same path, if something has cleaned /tmp. Returns whether its files have to be written anew.
bool restore_temp(const std::string& temp);

}  // namespace cordon
