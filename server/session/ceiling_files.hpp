#pragma once

// Where the machine's ceiling is. No variable and no setting moves it.

#include <functional>

#include "policy/ceiling.hpp"

namespace cordon {

constexpr const char* kCeilingDirectory = "/etc/cordon";

/// The main file, then the drop-ins by name. Throws if one is invalid, or could be changed by anybody but root.
/// `watch` hears of each path that the answer depends on, before that is read.
std::vector<CeilingFile> read_ceiling(const std::function<void(const std::string&)>& watch = [](const auto&) {});

/// For questions about the section "ceiling" alone, which need no session and no sound profile.
PolicyPtr bare_ceiling();

/// The user's home by the system's word. Empty if it has none.
std::string account_home();

}  // namespace cordon
