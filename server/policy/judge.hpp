#pragma once

#include <string>

#include "policy/policy.hpp"
#include "policy/walk.hpp"

namespace cordon {

struct Verdict {
  Decision decision = Decision::Deny;
  std::string rule;             ///< the rule that decided
  std::string remedy = {};      ///< the arguments of the `allow` that would permit it; empty if none can
  std::string once_grant = {};  ///< the --once grant that acting on this verdict spends
  bool by_default = false;      ///< no rule matched
  bool allowed() const { return decision == Decision::Allow; }
};

/// `path` is resolved.
Verdict judge_file(const Policy& policy, const std::string& path, bool writing, Via via, bool is_directory);
Verdict judge_host(const Policy& policy, const Endpoint& endpoint);
/// Whether a connection to `endpoint` may go to one of the addresses that its name has. `own` says that this is an
/// address of the machine itself.
Verdict judge_address(const Policy& policy, const Endpoint& endpoint, const std::string& address, bool own);
/// The allow rules that no deny rule overrides as a whole.
Strings allowed_hosts(const Policy& policy);
/// Whether the name is allowed on any port.
Verdict judge_name_lookup(const Policy& policy, const std::string& name);
Verdict judge_socket(const Policy& policy, const std::string& path);
/// `holds_password` says that the value is a URL with a password in it.
Verdict judge_variable(const Policy& policy, const std::string& name, bool holds_password);
Verdict judge_tool(const Policy& policy, const std::string& name);

Verdict judge_secret(const Policy& policy, const std::string& name);
/// Whether content from there leaves the session clean.
bool is_trusted(const Policy& policy, const Endpoint& endpoint);

/// Whether a command could change the file, or where the path leads.
bool agent_can_influence(const Policy& policy, const Resolved& path);

/// "refused to ACTION (RULE)" and, on a second line, the way on.
std::string refusal_text(const std::string& action, const Verdict& verdict);
/// A path as a message shows it and as `allow` takes it.
std::string display_path(const Policy& policy, const std::string& path);

}  // namespace cordon
