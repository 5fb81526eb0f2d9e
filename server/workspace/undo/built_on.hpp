#pragma once

#include "workspace/undo/git_draft.hpp"

namespace cordon {

/// A checkout's HEAD, its index and a rebase or merge that is under way only make sense together. Where somebody has
/// gone on from what a call left, they all stay, and so do the files of the call's commits.
class BuiltOn {
 public:
  explicit BuiltOn(GitDraft& draft) : draft_(draft), plan_(draft.plan) {}

  /// For each segment, newest first, before its references go back.
  void consider(const Segment& segment);

 private:
  Tree operation_in(const TreeEntry& top, const std::string& git) const;
  bool is_built_on(const Segment& segment, const std::string& git);
  void keep_checkout(const Segment& segment, const std::string& git, const std::string& checkout);
  void keep_index_if_committed(const Segment& segment, const std::string& git);
  Strings staged_between(const TreeEntry& from, const TreeEntry& to, const std::string& git) const;

  GitDraft& draft_;
  DraftPlan& plan_;
  std::map<std::string, Tree> operations_;  ///< What is under way in each, once the later segments are taken back.
};

}  // namespace cordon
