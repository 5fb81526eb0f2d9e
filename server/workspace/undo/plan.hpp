#pragma once

#include "policy/policy.hpp"
#include "workspace/undo/draft_plan.hpp"

namespace cordon {

/// One path that an undo changes.
struct RestoreStep {
  std::string path;
  TreeEntry from;
  TreeEntry to;
  std::string source = {};  ///< It was not kept, and is moved back from here.
  bool merged = false;
  bool guarded = false;     ///< The path is protected or hidden.
  std::string failed = {};  ///< Why restore() could not change it.
};

struct UndoPlan {
  std::vector<RestoreStep> steps;  ///< In the order of their paths, so parents come first.
  std::map<std::string, LeftPath> left;
  Strings gone;  ///< As in DraftPlan.

  /// What the steps make of the project, apart from those that have failed.
  std::map<std::string, TreeEntry> entries(Trees& trees, const TreeEntry& present) const;
};

struct GuardRules {
  const Policy& policy;
  TreeEntry first;          ///< The session's first checkpoint, in which nothing can be the agent's work.
  bool guards_hold = true;  ///< The backend keeps the agent from changing protected files.
};

/// `segments` are oldest first. It changes nothing but the store.
UndoPlan plan_undo(Store& store, const TreeEntry& present, std::vector<Segment> segments, const UndoScope& scope,
                   const GuardRules& guards);

}  // namespace cordon
