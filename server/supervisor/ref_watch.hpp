#pragma once

#include "git/moved_refs.hpp"
#include "git/unfinished.hpp"
#include "loop/waiting.hpp"
#include "supervisor/path_guard.hpp"

namespace cordon {

/// Warns the human when the agent has put a protected file of its own into a repository's index, moved one of its
/// references to a commit with one, or left a command in the plan of a rebase. A change counts as the agent's unless
/// nothing of the agent's could write since the last look.
class RefWatch {
 public:
  RefWatch(PolicyCache& cache, CallTable& calls, Notifier& notifier, PathGuard& guard);

  /// Has to come before anything confined starts.
  void before_call();
  /// Has to come before one of the agent's file tools writes there.
  void before_tool(const std::string& path);
  /// The human is about to apply a held change there.
  void before_verb(const std::string& path);
  /// Has the next check look even without an event, where one may yet come. It would then pass for the human's.
  void after_agent();
  /// Whether check() has anything to look at. If not, and nothing runs, later moves are the human's again.
  bool is_due();
  Async<> check();
  /// Why a worktree that the agent's host makes now could bring protected files of the agent's. Empty if it cannot.
  Async<std::string> risk_of_new_worktree();

 private:
  struct Watched {
    std::string checkout;
    Variables last = {};
    Variables humans = {};   ///< Each reference as the human last left it.
    Variables indexes = {};  ///< For each of its checkouts, the stamp of the index.
    std::string told = {};   ///< What is not said twice in a row.
    std::set<PlannedCommand> planned = {};
    bool was_whole = true;  ///< Whether the last check could read all references.
  };
  bool has_changed() const { return seen_changes_ != guard_.monitor().ref_changes(); }
  /// Starts to watch the repositories of the policy's checkouts.
  void add_repositories();
  /// Renews `last`. If they cannot all be read, it renews only the stashes that a commit applies, and returns false.
  static bool read_refs(const std::string& repository, Watched& watched);
  static void take_as_humans(const std::string& repository, Watched& watched);
  Async<> check(std::string repository, Watched& watched);
  void check_plans(const std::string& repository, Watched& watched);
  void act_on(const std::vector<RiskyRef>& risky, const std::string& repository, const std::string& checkout,
              Watched& watched);
  void take_stash(const std::string& repository, const std::string& name, Watched& watched, int64_t until_ms);
  Async<std::vector<RiskyRef>> ask(std::string repository, MovedRefsQuestion question);
  void announce(const std::string& checkout, const std::vector<RiskyRef>& risky);

  PolicyCache& cache_;
  CallTable& calls_;
  Notifier& notifier_;
  PathGuard& guard_;
  std::string checkout_;
  std::string repository_;
  std::set<std::string> checkouts_;
  std::map<std::string, Watched> watched_;  ///< By common directory. None is ever removed.
  Variables taken_stashes_;                 ///< For each file, the id that it last had.
  std::set<std::pair<std::string, std::string>> applied_stashes_;
  std::optional<uint64_t> seen_changes_;
  bool active_ = false;
  bool looks_last_ = false;  ///< Nothing of the agent's could write since the check under way began.
  bool tool_may_write_ = false;
  Turn turn_;
};

}  // namespace cordon
