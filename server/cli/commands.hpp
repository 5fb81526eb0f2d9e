#pragma once

// The commands that are not verbs.

#include <string>

#include "hooks/agents.hpp"
#include "verbs/verbs.hpp"

namespace cordon {

int run_confined(const std::string& profile, const std::string& session_id, const Strings& command);
int wrap_mcp_server(const std::string& profile, const Strings& command);
enum class SessionList { Live, All };
Reply list_sessions(SessionList which);
/// Whose container images and volumes go, unless an engine is using them.
enum class Images { OfExpiredProjects, All };
Reply prune_sessions(Images images);
Reply stop_session(const std::string& id);
/// `ceiling` may name a file to compare it with.
Reply check_profile(const std::string& file, const std::string& ceiling);
Reply import_settings(const std::string& file);
/// `accepted` are the options of the offers that the user has agreed to. In a terminal it asks about the others.
Reply attach_agent(const Agent& agent, const Strings& accepted, bool may_ask);
/// For an agent's status line, which gives its event on stdin. It never fails.
Reply show_status_line();
Reply detach_agent(const Agent& agent);
/// Attaches Cordon through the agent's system-wide settings, or takes it out of them.
Reply manage_agent(const Agent& agent, bool remove);
/// Prints the RiskyRefs for the MovedRefsQuestion in the file.
int answer_moved_refs(const SessionDir& session, const std::string& file);

}  // namespace cordon
