#include "hooks/agents.hpp"

#include "os/error.hpp"

namespace cordon {

std::vector<const Agent*> all_agents() {
#define CORDON_LIST_AGENT(folder) &folder::agent(),
  return {CORDON_AGENTS(CORDON_LIST_AGENT)};
}

const AgentSetup& setup_of(const Agent& agent) {
#define CORDON_FIND_SETUP(folder) \
  if (&agent == &folder::agent()) return folder::setup();
  CORDON_AGENTS(CORDON_FIND_SETUP)
  fail("{} is not one of Cordon's agents", *agent.traits().name);
}

Strings agent_names() {
  Strings names;
  for (const Agent* agent : all_agents()) names.emplace_back(agent->traits().name);
  return names;
}

const Agent* find_agent(std::string_view name) {
  for (const Agent* agent : all_agents()) {
    if (*agent->traits().name == name) return agent;
  }
  return nullptr;
}

Strings describe_gaps(const Agent& agent) {
  const AgentTraits traits = agent.traits();
  Strings gaps;
  for (const auto& gap : agent.gaps()) gaps.push_back(fmt::format("{}: {}", *traits.title, gap));
  if (!gaps.empty())
    gaps.push_back(
        fmt::format("to close these, confine all of it: cordon run --profile {} -- {}", *traits.name, *traits.command));
  return gaps;
}

}  // namespace cordon
