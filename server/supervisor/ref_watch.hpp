#pragma once

#include "git/moved_refs.hpp"
#include "loop/waiting.hpp"
#include "supervisor/path_guard.hpp"

namespace cordon {

/// Warns the human when the agent has moved one of the repository's references to a commit with a protected file of its
/// own. A reference counts as moved by the agent unless nothing of the agent's could write since the last look.
class RefWatch {
 public:
  RefWatch(PolicyCache& cache, CallTable& calls, Notifier& notifier, PathGuard& guard);

  /// Has to come before anything confined starts.
  void before_call();
  /// Has to come before one of the agent's file tools writes there.
  void before_tool(const std::string& path);
  /// Whether check() has anything to look at. If not, and nothing runs, later moves are the human's again.
  bool is_due();
  Async<> check();
  /// Why a worktree that the agent's host makes now could bring protected files of the agent's. Empty if it cannot.
  Async<std::string> risk_of_new_worktree();

 private:
  bool has_changed() const { return seen_changes_ != guard_.monitor().ref_changes(); }
  /// Nothing if they cannot be read.
  std::optional<Variables> read();
  Async<std::vector<RiskyRef>> ask(MovedRefsQuestion question);

  PolicyCache& cache_;
  CallTable& calls_;
  Notifier& notifier_;
  PathGuard& guard_;
  std::string checkout_;
  std::string repository_;
  std::optional<uint64_t> seen_changes_;
  Variables last_;
  Variables humans_;  ///< Each reference as the human last left it.
  bool active_ = false;
  bool tool_may_write_ = false;
  bool told_of_unreadable_ = false;
  Turn turn_;
};

}  // namespace cordon
