#pragma once

#include "git/tips.hpp"
#include "supervisor/own_places.hpp"

namespace cordon {

/// Lands the one kind of held change that needs no `apply`: a protected file that only follows one of the human's own
/// branches, as after `git switch`, or `git worktree add`. For that it keeps the log of who has moved which branch.
class BranchLanding {
 public:
  using BeforeWrite = std::function<void(const std::string& path)>;

  BranchLanding(PolicyCache& cache, Backend& backend, PathGuard& guard, OwnPlaces& places);

  /// Has to come before anything confined starts.
  void before_call();
  /// Has to come before one of the agent's file tools writes there.
  void before_tool(const std::string& path);
  /// For when nothing confined is left.
  void on_idle();
  /// Lands what the call has written, as far as it may. What does not land stays held.
  Async<> land(CallId id, BeforeWrite before_write);

 private:
  struct Candidate {
    std::string path;
    std::string place;
    std::string real_stamp;
    std::optional<std::string> content;  ///< It is empty for a deletion.
    WantedFile file;
  };
  std::optional<Candidate> candidate_at(const OwnVersion& version, const std::string& path) const;
  /// A new worktree gets the protected files that are just like the project's.
  std::vector<Candidate> copies_of_own_files(CallId id) const;
  void write(const Candidate& candidate, bool idle);

  PolicyCache& cache_;
  Backend& backend_;
  PathGuard& guard_;
  OwnPlaces& places_;
  std::string checkout_;
  std::string own_directory_;
  std::string common_directory_;
  std::optional<BranchLog> log_;
  bool active_ = false;
  bool tool_may_write_ = false;  ///< A tool can wait for the human's answer for any length of time.
};

}  // namespace cordon
