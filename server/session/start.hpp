#pragma once

#include <string>

#include "session/locations.hpp"
#include "session/record.hpp"

namespace cordon {

/// The record of a new session. An empty `profile` means the user's usual one.
Record new_record(const Locations& places, const std::string& project, const std::string& profile);

/// Notes the variables that say how the user reaches the network and their package registries.
void note_network_settings(Record& record);

/// Locks the programs and files of the installation that this process belongs to.
void lock_installation(Record& record);

}  // namespace cordon
