#pragma once

// What the ceiling says, whatever the profiles and grants do. Each function gives nothing if it has no objection.

#include "policy/ceiling.hpp"
#include "policy/judge.hpp"

namespace cordon {

/// How much of the real file a view gives.
enum class Openness { Nothing, Reading, HeldWrites, Writes };
Openness openness_of(View view);

/// The most that a file of the ceiling allows at a path.
struct FileCap {
  Openness most;
  const FileRule* rule;  ///< The one that keeps it from being more.
};
FileCap cap_at(const Bound& bound, const std::string& path, Via via, FileType type);

std::optional<Verdict> ceiling_on_file(const Policy& policy, const std::string& path, Openness wanted, Via via,
                                       FileType type);
std::optional<Verdict> ceiling_on_host(const Policy& policy, const Endpoint& endpoint);
std::optional<Verdict> ceiling_on_address(const Policy& policy, const Endpoint& endpoint, const Address& resolved);
/// For the hosts of a rule, as a whole.
std::optional<Verdict> ceiling_on_pattern(const Policy& policy, const HostPattern& pattern);
std::optional<Verdict> ceiling_on_socket(const Policy& policy, const std::string& path);
std::optional<Verdict> ceiling_on_variable(const Policy& policy, const std::string& name, ValueKind value);
/// It may also be that the human has to be asked.
std::optional<Verdict> ceiling_on_tool(const Policy& policy, const std::string& name);
/// For a tool about which Cordon asks by itself: why no rule can lift that.
std::optional<Verdict> ceiling_on_lifting(const Policy& policy, const std::string& name);
std::optional<Verdict> ceiling_on_secret(const Policy& policy, const std::string& name);
std::optional<Verdict> ceiling_on_feature(const Policy& policy, Feature feature);
/// Why a grant of it could not work.
std::optional<Verdict> ceiling_on_grant(const Policy& policy, const Access& access);

/// For what the section "ceiling" forbids. `term` gives the words of the key that does so, or "".
std::optional<Verdict> ceiling_on_term(const Policy& policy,
                                       const std::function<std::string(const CeilingFile&)>& term);
std::optional<Verdict> ceiling_on_exec(const Policy& policy);
std::optional<Verdict> ceiling_on_trust(const Policy& policy);
/// A profile that the session has, or would get, as an add-on.
std::optional<Verdict> ceiling_on_addon(const Policy& policy, const Profile& addon);
/// `is_accepted` says that it is Landlock, and serves only because the human has accepted it.
std::optional<Verdict> ceiling_on_backend(const Policy& policy, BackendStrength backend, bool is_accepted);
/// For a grant that lasts so many milliseconds.
std::optional<Verdict> ceiling_on_duration(const Policy& policy, int64_t duration);

/// The ceiling's refusal instead, if the verdict offers a grant that could not work.
Verdict without_useless_remedy(const Policy& policy, const Verdict& verdict);

}  // namespace cordon
