#pragma once

#include <map>
#include <memory>
#include <optional>

#include "policy/policy.hpp"
#include "policy/profile.hpp"
#include "session/state.hpp"

namespace cordon {

/// A session's policy, and what it was made from.
struct LoadedPolicy {
  std::shared_ptr<const Policy> policy;
  Strings profiles;           ///< in the order in which they apply
  std::vector<Grant> grants;  ///< saved ones too, without expired ones, oldest first
  Strings roots;              ///< the project, and what counts as project
  Strings warnings;           ///< for the user

  std::map<std::string, std::string> stamps;
  int64_t valid_until = INT64_MAX;
  /// False once a file behind it has changed, a grant has expired, or the home has gained or lost a directory.
  bool is_current();

  Strings documents;  ///< see Surroundings
  std::string home_stamp;
};

LoadedPolicy load_policy(const std::string& state, const SessionState& record);

/// The directories of a PATH that hold nothing of the agent's.
Strings safe_search_path(const Policy& policy, Strings directories);

/// The user's and the shipped ones, sorted.
Strings profile_names(const std::string& config);
Profile find_profile(const std::string& config, const std::string& name);
/// The content of the project's .cordon.json.
std::optional<std::string> read_project_profile(const std::string& project);
Profile parse_project_profile(const std::string& content, const std::string& project);

}  // namespace cordon
