#pragma once

// The user's configuration directory.

#include <functional>
#include <string>
#include <vector>

#include "policy/grant.hpp"

namespace cordon {

/// config.json.
struct UserSettings {
  std::string profile = "default";
  int64_t checkpoint_limit_mb = 2048;  ///< 0 switches checkpoints off.
};

UserSettings load_user_settings(const std::string& config);

/// What the human has decided for one project, across sessions.
struct ProjectSettings {
  std::vector<Grant> grants;
  std::string trusted;       ///< The very content of .cordon.json that they accepted.
  std::string profile = {};  ///< If set, its sessions start with this one instead of the usual one.
  Strings addons = {};
};

std::string project_settings_file(const std::string& config, const std::string& project);
ProjectSettings load_project_settings(const std::string& config, const std::string& project);
void update_project_settings(const std::string& config, const std::string& project,
                             const std::function<void(ProjectSettings&)>& change);

/// Exists once the human has accepted the Landlock backend's limits.
inline std::string landlock_acceptance_file(const std::string& config) { return config + "/landlock-accepted.json"; }

}  // namespace cordon
