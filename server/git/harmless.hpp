#pragma once

#include "git/config.hpp"
#include "policy/policy.hpp"

namespace cordon {

/// Whether the setting, with this value, can neither run a program, nor pull in other configuration, nor make a plain
/// fetch or push overwrite branches. `file` is where it stands.
bool is_harmless(const Policy& policy, const GitSetting& setting, const std::string& file);
/// Such a setting is harmless only in a new repository. In one that exists, it breaks git or makes it fetch unasked.
bool defines_a_repository(const GitSetting& setting);

}  // namespace cordon
