#pragma once

#include <functional>
#include <vector>

#include "sandbox/landlock/reach.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

using ListDirectory = std::function<std::vector<DirectoryEntry>(const std::string&)>;

std::vector<DirectoryEntry> list_entries(const std::string& path);

/// Hides a path by allowing its neighbours one by one. That cannot work inside a writable tree, so it throws if a
/// hidden file, or one of Cordon's own, is there. Protected files there stay writable.
std::vector<PathReach> plan_landlock(const Policy& policy, const Survey& survey, const ListDirectory& list);
std::string describe(const PathReach& rule);

}  // namespace cordon
