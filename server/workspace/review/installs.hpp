#pragma once

// A tool that the agent installs in the home is a held change like any other, except that the project's next session
// takes it over. So it stays in exactly one layer, where the human can apply or discard it.

#include "workspace/review/layer.hpp"

namespace cordon {

/// Whether package managers put programs there.
bool is_install(const std::string& path, const std::string& home);
/// Whether such a directory is this one, or lies below it.
bool leads_to_install(const std::string& path, const std::string& home);

/// Notes that the session has something to hand on.
void offer_installs(const SessionDir& session, const std::string& project);
/// Moves them from the sessions that have ended. Nothing may be using the layer. Returns whether there were any.
bool take_installs(const Layer& home, const SessionDir& session, const std::string& project);

}  // namespace cordon
