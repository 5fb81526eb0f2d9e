#pragma once

// `cordon setup`, and the commands that serve an agent's settings.

#include "hooks/agents.hpp"
#include "verbs/verbs.hpp"

namespace cordon {

/// `accepted` are the options of the offers that the user has agreed to. In a terminal it asks about the others.
Reply attach_agent(const Agent& agent, const Strings& accepted, bool may_ask);
Reply detach_agent(const Agent& agent);
/// Attaches Cordon through the agent's system-wide settings, or takes it out of them.
Reply manage_agent(const Agent& agent, bool remove);
Reply import_settings(const std::string& file);
/// For an agent's status line, which gives its event on stdin. It never fails.
Reply show_status_line();

}  // namespace cordon
