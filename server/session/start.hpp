#pragma once

#include <string>

#include "session/locations.hpp"
#include "session/state.hpp"

namespace cordon {

/// `cordon headless` passes the id of its run in it. It can only narrow a session.
constexpr const char* kHeadlessVariable = "CORDON_HEADLESS";

/// The record of a new session. An empty `profile` means CORDON_PROFILE, else what is saved for the project, else the
/// user's usual one.
SessionState new_record(const Locations& places, const std::string& project, const std::string& profile);

/// Notes the variables that say how the user reaches the network and their package registries, and where their tools
/// keep credentials.
void note_network_settings(SessionState& record);

/// Stores what discover_git() finds for a root.
void add_git_setup(SessionState& record, const std::string& root);

/// Locks the programs and files of the installation that this process belongs to.
void lock_installation(SessionState& record);

}  // namespace cordon
