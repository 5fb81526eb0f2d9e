#pragma once

// Finding and reading the user's profiles and the project's.

#include <functional>
#include <optional>

#include "policy/profile.hpp"
#include "session/state.hpp"

namespace cordon {

/// The session's profile with all that it extends. `watched` hears of each file before it is read, and returns its
/// path.
ProfileStack stack_of_profile(const SessionState& record,
                              const std::function<std::string(const std::string&)>& watched);
/// The user's and the shipped ones, sorted.
Strings profile_names(const std::string& config);
/// The session's profile, its add-ons and the project's profile, with all that they extend. It compiles nothing.
Strings chosen_profiles(const SessionState& record);
Profile find_profile(const std::string& config, const std::string& name);
/// The content of the project's .cordon.json.
std::optional<std::string> read_project_profile(const std::string& project);
Profile parse_project_profile(const std::string& content, const std::string& project);

}  // namespace cordon
