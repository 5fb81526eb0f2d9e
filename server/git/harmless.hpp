#pragma once

#include "git/config.hpp"
#include "policy/policy.hpp"

namespace cordon {

/// Whether the setting, with this value, can neither run a program, nor pull in other configuration, nor make a plain
/// fetch or push overwrite branches. `file` is where it stands.
bool is_harmless(const Policy& policy, const GitSetting& setting, const std::string& file);
/// Whether the agent may add it to, or remove it from, a file that has this `content` so far.
bool may_change(const Policy& policy, const GitSetting& setting, const std::string& file, std::string_view content);

}  // namespace cordon
