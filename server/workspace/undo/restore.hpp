#pragma once

#include <vector>

#include "os/progress.hpp"
#include "policy/policy.hpp"
#include "workspace/undo/object_store.hpp"

namespace cordon {

/// One path that an undo changes, or leaves although it differs.
struct RestoreStep {
  std::string path;
  TreeEntry from;
  TreeEntry to;
  bool guarded = false;     ///< The path is protected or hidden.
  std::string left = {};    ///< Why the path stays as it is.
  std::string failed = {};  ///< Why restore() could not change it.
};

struct RestoreScope {
  const Policy& policy;
  TreeEntry first;          ///< The session's first checkpoint, in which nothing can be the agent's work.
  Strings shared;           ///< The paths that belong to other worktrees of the repository.
  bool guards_hold = true;  ///< The backend keeps the agent from changing protected files.
};

/// Parents come before their children.
std::vector<RestoreStep> plan_restore(const ObjectStore& objects, const TreeEntry& from, const TreeEntry& to,
                                      const RestoreScope& scope);
/// Goes on after a failure, so that one stubborn file does not cost the rest.
void restore(const ObjectStore& objects, std::vector<RestoreStep>& steps, Progress& progress);

}  // namespace cordon
