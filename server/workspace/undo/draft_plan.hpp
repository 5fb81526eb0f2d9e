#pragma once

// What the steps of planning an undo share.

#include <set>

#include "workspace/store/store.hpp"

namespace cordon {

/// A path that stays as it is, although a call has changed it.
struct LeftPath {
  std::string reason;
  bool serious = true;     ///< The undo is not complete without it.
  TreeEntry earlier = {};  ///< The version that the undo would have put there, if that is a file.
};

struct UndoScope {
  Strings paths;   ///< If there are any, the undo is only for what lies in them.
  Strings shared;  ///< The paths that belong to other worktrees of the repository.
  std::string home;

  bool covers(const std::string& path) const;
};

struct DraftPlan {
  Store& store;
  const UndoScope& scope;
  TreeEntry present;
  std::vector<Segment> segments;                      ///< Newest first.
  std::vector<std::vector<PathChange>> changes = {};  ///< Those of each segment.

  std::map<std::string, TreeEntry> wanted = {};
  std::map<std::string, LeftPath> left = {};
  std::set<std::string> merged = {};
  Strings gone = {};  ///< Somebody has taken the change out of these files, and may have put it elsewhere.
  /// For each thing that was not kept but only renamed, where it is now.
  std::map<std::string, std::string> moves = {};

  TreeEntry now(const std::string& path) const { return store.trees.at(present, path); }
  /// Nothing at or below the path changes after all.
  void keep(const std::string& path);
};

}  // namespace cordon
