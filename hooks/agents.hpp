#pragma once

#include "hooks/agent.hpp"

namespace cordon {

/// Each has a folder of this name, which defines the two functions below.
#define CORDON_AGENTS(EACH) EACH(claude_code) EACH(codex) EACH(gemini) EACH(opencode) EACH(pi)

#define CORDON_DECLARE_AGENT(folder) \
  namespace folder {                 \
  const Agent& agent();              \
  const AgentSetup& setup();         \
  }
CORDON_AGENTS(CORDON_DECLARE_AGENT)

std::vector<const Agent*> all_agents();
Strings agent_names();
/// Null if there is none of that name.
const Agent* find_agent(std::string_view name);
const AgentSetup& setup_of(const Agent& agent);

/// Its gaps in words for the user, and how to close them.
Strings describe_gaps(const Agent& agent);

}  // namespace cordon
