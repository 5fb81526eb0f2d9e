#pragma once

#include "loop/waiting.hpp"
#include "loop/workers.hpp"
#include "supervisor/notifier.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {

/// Records the project around whatever could change it, on a thread of its own, one checkpoint at a time.
/// A failure is announced, and stops nothing.
class Checkpointer {
 public:
  Checkpointer(SessionDir session, const CallTable& calls, Notifier& notifier)
      : session_(std::move(session)), calls_(calls), notifier_(notifier) {}

  void set_policy(const SessionState& record, const Policy& policy);
  /// `cause` is what the list will show if the project changes from here on. True if other work ran meanwhile, so that
  /// the caller has to judge again.
  Async<bool> before(std::string cause, Progress::Report report);
  /// Gets the work of the next checkpoint done early, if nothing else is going on.
  Async<> prepare();
  /// Waits for a checkpoint that is being made. Then records what has changed, unless a call is open.
  Async<> after(Progress::Report report);
  /// No job may be left.
  Async<> finish(Progress::Report report);
  /// Why there are no checkpoints, or why they are slow. Empty if all is well.
  std::string limit() const;

 private:
  /// Whoever waits hears how the checkpoint is getting on, for as long as the result lasts.
  std::shared_ptr<Progress::Report> listen(Progress::Report report);
  void tell_listeners(const std::string& text);
  /// False if there was no need. The caller holds the turn.
  Async<bool> record();
  void announce_left_out(const Strings& paths);

  SessionDir session_;
  const CallTable& calls_;
  Notifier& notifier_;
  SessionState record_;
  Strings roots_;
  bool project_is_writable_ = false;
  bool out_of_watches_ = false;
  std::string off_;
  std::string failure_;
  std::string cause_;
  uint64_t causes_set_ = 0;
  std::vector<std::weak_ptr<Progress::Report>> listeners_;
  Turn turn_;
  std::optional<History> history_;  ///< Only the holder of the turn touches it.
  Workers worker_{1};
};

}  // namespace cordon
