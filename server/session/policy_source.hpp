#pragma once

#include <map>
#include <memory>
#include <optional>

#include "policy/ceiling.hpp"
#include "session/state.hpp"

namespace cordon {

/// A session's policy, and what it was made from.
struct LoadedPolicy {
  PolicyPtr policy;
  PolicyPtr unclamped;        ///< What it would be without the ceiling's verdicts.
  Strings profiles;           ///< They stand in the order in which they apply.
  std::vector<Grant> grants;  ///< Those in force, saved ones too, oldest first.
  Strings roots;              ///< The project, and what counts as project.
  Strings ssh_configs;        ///< The user's, if the policy lets commands use their ssh agent.
  Strings warnings;           ///< They are for the user.

  Variables stamps;  ///< Each file behind it has one, taken before the reading.
  int64_t valid_until = INT64_MAX;
  uint64_t mounts_seen = 0;
  /// Whether a grant has expired, a mount has changed, or the home has gained or lost a directory.
  bool has_lapsed();

  Strings documents;  ///< See CompileInputs.
  std::string home_stamp;
};

/// What a policy depends on of the session's backend. sandbox/backend_kind.hpp fills it in.
struct FileSupport {
  std::string why_no_layers;
  bool folds_case;
  bool guards_new_names;
  bool shares_loopback;
};

/// `instead` takes the place of the machine's ceiling.
LoadedPolicy load_policy(const std::string& state, const SessionState& record, const FileSupport& support,
                         const std::optional<CeilingFile>& instead);

/// Examples of what the ceiling holds back.
std::vector<Excess> excess_of(const LoadedPolicy& loaded);

/// The directories of a PATH that hold nothing of the agent's.
Strings safe_search_path(const Policy& policy, Strings directories);

}  // namespace cordon
