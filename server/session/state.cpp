#include "session/state.hpp"

#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {

Owner Owner::of(int pid) { return {pid, process_info(pid).value_or(ProcessInfo{}).started}; }

bool Owner::alive() const {
  const auto info = process_info(pid);
  return info && info->started == started;
}

std::string SessionState::profile_text() const {
  std::string text = abbreviate(profile, home);
  for (const auto& addon : addons) text += " +" + addon;
  return escape_controls(text);
}

void SessionState::add_rule(const BuiltinRule& rule) { add_once(rules, rule); }

std::string SessionState::user_variable(const std::string& name) const {
  const auto found = user_environment.find(name);
  return found == user_environment.end() ? "" : found->second;
}

std::string SessionState::starter_name() const {
  switch (starter) {
    case Starter::Run:
      return "";
    case Starter::Mcp:
      return "mcp";
    case Starter::McpWrap:
      return "mcp-wrap";
    case Starter::Agent:
      break;
  }
  return agent;
}

}  // namespace cordon
