#pragma once

#include "listener/linux/caller.hpp"

namespace cordon {

/// git goes on after a refused write, and leaves a work tree that is half of one commit and half of another. So what a
/// git process removes and creates there is noted until it next writes its index, and can be put back.
class GitRuns {
 public:
  /// How to take one write back.
  struct Step {
    WriteCall undo;
    Fd content = {};  ///< A removed file, which stays readable for as long as it is open.
  };
  /// For before the write. Nothing if there will be nothing to take back.
  static std::optional<Step> step_for(const WriteCall& call, const Spot& target);

  void add(Caller& caller, Step step);
  /// git is writing its index, so the work tree is whole again.
  void complete(pid_t thread) { runs_.erase(thread); }
  /// Takes the steps back through `write`, and stops the run. False if some of them could not be.
  bool put_back(Caller& caller, const std::function<WriteResult(const WriteCall&)>& write);
  /// Such a process may change neither the work tree nor the index any more.
  bool is_stopped(pid_t thread);
  void forget_ended();

 private:
  struct Run {
    SharedFd process;
    std::vector<Step> steps = {};
    size_t bytes = 0;
    bool whole = true;  ///< No step was left out.
    bool stopped = false;
  };
  Run& run_of(Caller& caller);

  std::map<pid_t, Run> runs_;
};

}  // namespace cordon
