#pragma once

// What is known of each backend without starting it, on any system.

#include "protocol/launch_plan.hpp"
#include "sandbox/capabilities.hpp"
#include "sandbox/survey.hpp"
#include "session/policy_source.hpp"

namespace cordon {

struct BackendKind {
  const char* name;  ///< The word that is stored, typed and shown.
  Capabilities (*capabilities)();
  /// Its own additions to every policy. `temp` is the session's temp directory.
  std::vector<BuiltinRule> (*rules)(const std::string& temp);
  /// A plan for where the backend cannot run, without what only a live session knows.
  LaunchPlan (*example_plan)(const Policy& policy, const Survey& survey, const std::string& temp);
};

extern const BackendKind kNamespaceBackend;
extern const BackendKind kLandlockBackend;
extern const BackendKind kSeatbeltBackend;

Strings backend_names();
/// The empty name, as in a session that has had no supervisor yet, means this system's strongest. Throws at an unknown
/// one.
const BackendKind& backend_named(const std::string& name);
/// All the rules that a policy gets from its backend.
std::vector<BuiltinRule> backend_rules(const BackendKind& kind, const std::string& temp);
/// For a backend without a /tmp of its own.
std::vector<BuiltinRule> rules_for_own_temp(const std::string& temp);
constexpr const char* kSharedTempRule = "temp directories are shared with the host; use $TMPDIR";

/// The session's policy, on the backend that its record names.
LoadedPolicy load_policy(const std::string& state, const SessionState& record,
                         const std::optional<CeilingFile>& instead = {});

}  // namespace cordon
