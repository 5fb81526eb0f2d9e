#pragma once

#include <string>

#include "session/locations.hpp"
#include "session/record.hpp"

namespace cordon {

/// The record of a new session. An empty `profile` means the user's usual one.
/// The project's git set-up is read here, once: later it could be the agent's work.
Record new_record(const Locations& places, const std::string& project, const std::string& profile);

/// Protects the scripts and files that the git set-up of `root` names, and opens the repository that it commits to.
void discover_git(Record& record, const std::string& root);
/// Notes the variables that say how the user reaches the network and their package registries.
void note_network_settings(Record& record);

/// Locks the programs and files of the installation that this process belongs to.
void lock_installation(Record& record);

/// The top of the git checkout that holds `directory`, short of the home. Empty if there is none.
std::string checkout_of(const std::string& directory, const std::string& home);

}  // namespace cordon
