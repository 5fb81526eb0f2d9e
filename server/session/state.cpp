#include "session/state.hpp"

#include "os/file.hpp"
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

void SessionState::add_host_settings(const std::string& directory, const std::string& pattern, const Strings& keys) {
  if (!has_wildcard(pattern)) return add_once(host_settings, {join_path(directory, pattern), keys});
  const std::string first = pattern.substr(0, pattern.find('/'));
  for (const auto& name : list_names(directory)) {
    if (!wildcard_match(first, name)) continue;
    if (first == pattern) add_once(host_settings, {join_path(directory, name), keys});
    if (first != pattern) add_host_settings(join_path(directory, name), pattern.substr(first.size() + 1), keys);
  }
}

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
