#pragma once

#include <optional>

#include "policy/policy.hpp"
#include "policy/walk.hpp"

namespace cordon {

/// Messages are made from a verdict, and nothing reads them back.
struct Verdict {
  Decision decision = Decision::Deny;
  Origin rule;
  std::optional<Access> remedy = {};  ///< What the human could allow to lift a refusal. It is empty if no grant can.
  bool by_default = false;            ///< No rule matched.
  bool allowed() const { return decision == Decision::Allow; }
};

inline Verdict refused(std::string why, std::optional<Access> remedy = {}) {
  return {Decision::Deny, {std::move(why)}, std::move(remedy)};
}

/// `path` is resolved.
Verdict judge_file(const Policy& policy, const std::string& path, Use use, Via via, FileType type);
Verdict judge_host(const Policy& policy, const Endpoint& endpoint);
/// The one among the policy's own rules that decides about a host. Null if none names it.
const NetRule* rule_for(const Policy& policy, const Endpoint& endpoint);
/// Whether the host gets only certain HTTP requests, so that each has to be judged.
bool has_request_rules(const Policy& policy, const Endpoint& endpoint);
std::vector<HostPattern> hosts_with_request_rules(const Policy& policy);
/// With no request, it is for traffic that is not HTTP.
Verdict judge_request(const Policy& policy, const Endpoint& endpoint, const std::optional<WebRequest>& request);

/// One of the addresses that a name has.
struct Address {
  std::string text;
  bool own = false;  ///< It is public, and belongs to this machine.
};

/// Whether a connection to `endpoint` may go there.
Verdict judge_address(const Policy& policy, const Endpoint& endpoint, const Address& resolved);
/// Whether a fetch tool may go to a name that no rule has, if the agent's own prompt allows.
bool leaves_fetch_to_agent(const Policy& policy, const Endpoint& endpoint);
/// judge_address() for such a name.
Verdict judge_unlisted_address(const Policy& policy, const Endpoint& endpoint, const Address& resolved);
/// The allow rules that no deny rule overrides as a whole, and what the ceiling leaves of them.
Strings allowed_hosts(const Policy& policy);
/// Whether the name is allowed on any port.
Verdict judge_name_lookup(const Policy& policy, const std::string& name);
Verdict judge_socket(const Policy& policy, const std::string& path);

/// All that a verdict knows of a variable's value.
enum class ValueKind { Plain, Credential };
CORDON_WORDS(ValueKind, "plain", "credential")

Verdict judge_variable(const Policy& policy, const std::string& name, ValueKind value = ValueKind::Plain);
Verdict judge_tool(const Policy& policy, const std::string& name);
Verdict judge_secret(const Policy& policy, const std::string& name);
/// For a confined command. `type` is that of the file, if the access is to one.
Verdict judge(const Policy& policy, const Access& access, FileType type);

/// Whether content from there leaves the session clean.
bool is_trusted(const Policy& policy, const Endpoint& endpoint);
/// Whether a command could change the file, or where the path leads.
bool agent_can_influence(const Policy& policy, const Resolved& path);
/// A path as a message shows it and as `allow` takes it.
std::string display_path(const Policy& policy, const std::string& path);

/// A path as one word of a command that the human types in the project.
std::string typed_path(const Policy& policy, const std::string& path);
/// The first few of them, and how many more there are.
std::string display_paths(const Policy& policy, const Strings& paths);

}  // namespace cordon
