#pragma once

#include "git/ref_merge.hpp"
#include "workspace/undo/draft_plan.hpp"

namespace cordon {

/// The references of the repositories that an undo concerns: as they were in each segment, and as they are to be.
class GitDraft {
 public:
  explicit GitDraft(DraftPlan& draft);

  /// Damaged ones count as none, so that they can only be put back byte for byte.
  const GitRefs& refs(const TreeEntry& top, const std::string& git);
  GitPosition position(const TreeEntry& top, const std::string& git);
  /// They begin as the present ones, and go back segment by segment.
  GitRefs& wanted(const std::string& git);
  bool has_changed(const Segment& segment, const std::string& git) const;
  /// Moves of one reference in a row, with nobody else's in between, go back together or not at all.
  struct Run {
    std::string before;
    std::string after;
    std::optional<std::string> found = {};  ///< Where the reference is when the run's turn comes.

    bool is_intact() const { return found == after; }
    /// A commit and its undo leave nothing to take back, whatever somebody did afterwards.
    bool is_moot() const { return before == after || found == before; }
  };
  /// Null if the segment does not move it. The segments have to be asked about in their order.
  const Run* run_of(const Segment& segment, const std::string& git, const std::string& name);
  bool moves_for_good(const Segment& segment, const std::string& git, const std::string& name);
  /// Whether the segment has put a new commit on that branch, which somebody has taken up elsewhere since.
  bool is_taken_up(const Segment& segment, const std::string& git, const std::string& branch);
  bool belongs_to_another_worktree(const std::string& path) const;

  void keep_ref(const std::string& git, const std::string& name, const LeftPath& why);
  void keep_repository(const std::string& git);

  DraftPlan& plan;
  /// For each git directory, the segments that change its references or its index, newest first.
  std::map<std::string, std::vector<const Segment*>> changed_by;
  std::map<std::string, std::string> checkouts;        ///< For each git directory, its work tree.
  std::set<std::pair<std::string, std::string>> kept;  ///< These references stay as they are.
  std::set<std::string> left_alone;                    ///< The references in these git directories are not rewritten.
  /// For each repository, the raw ids of objects that what is put back refers to.
  std::map<std::string, std::set<std::string>> needed;

 private:
  void find_runs(const std::string& git, const std::vector<const Segment*>& segments);

  std::map<std::pair<ObjectId, std::string>, GitRefs> parsed_;
  std::map<std::string, GitRefs> wanted_;
  std::map<std::tuple<const Segment*, std::string, std::string>, std::shared_ptr<Run>> runs_;
};

}  // namespace cordon
