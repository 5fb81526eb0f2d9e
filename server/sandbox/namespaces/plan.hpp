#pragma once

#include <vector>

#include "sandbox/namespaces/mount_step.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

struct Layout {
  std::string temp;
  bool overlay_home = true;                        ///< where it is read-only
  std::map<std::string, std::string> layers = {};  ///< where the layer over each directory is mounted
};

/// Pins first, deepest first; then the rest, parents before children.
std::vector<MountStep> plan_mounts(const Policy& policy, const Survey& survey, const Layout& layout);
std::string describe(const MountStep& step);

}  // namespace cordon
