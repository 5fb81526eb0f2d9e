#pragma once

#include <functional>

#include "protocol/launch_plan.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

using ListDirectory = std::function<std::vector<DirectoryEntry>(const std::string&)>;

std::vector<DirectoryEntry> list_entries(const std::string& path);

/// What a plan depends on of the machine and the call.
struct LandlockCall {
  int abi = 0;
  Strings gpus = {};  ///< The graphics devices that the call is to have.
  ListDirectory list = list_entries;
};

/// Hides a path by allowing its neighbours one by one. That cannot work inside a writable tree, so it throws if a
/// hidden file, or one of Cordon's own, is there. Protected files there stay writable.
LandlockPlan plan_landlock(const Policy& policy, const Survey& survey, const LandlockCall& call);

}  // namespace cordon
