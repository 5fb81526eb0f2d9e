#pragma once

// What the agents' set-up shares.

#include "hooks/agent.hpp"
#include "os/process.hpp"

namespace cordon {

constexpr int kTrialSeconds = 30;

/// An agent's own program. Empty if it is not on the PATH.
std::string find_client(const std::string& name);
Output run_client(const std::string& client, Strings arguments);
/// Throws if it fails.
void require_client(const std::string& client, const Strings& arguments);

/// Starts the real client with these arguments, and sees whether it runs Cordon's hook. That hook then refuses all, so
/// no model is asked. `cause` is what to say if it does not.
SetupCheck try_hook(const AgentTraits& agent, Strings arguments, const std::string& cause, int seconds = kTrialSeconds);

/// Writes a file that every user's agent reads. With no text it removes the file, and its directory if that is empty.
void put_system_file(const std::string& path, const std::string& text);

constexpr const char* kTryStatus = "New sessions are confined; try /cordon:status there.";

}  // namespace cordon
