#pragma once

#include "loop/waiting.hpp"
#include "loop/workers.hpp"
#include "supervisor/notifier.hpp"
#include "supervisor/policy_cache.hpp"
#include "workspace/review/project_clone.hpp"

namespace cordon {

/// Keeps the session's clone of the project up to date, on another thread.
class CloneKeeper {
 public:
  CloneKeeper(PolicyCache& cache, Notifier& notifier) : cache_(cache), notifier_(notifier) {}

  /// Makes the clone if there is none. If that fails, the record says why, and the project becomes read-only.
  Async<> prepare_for_call(Progress::Report report);
  /// These two do nothing if there is none.
  Async<> sync(ProjectClone::Look look, Progress::Report report);
  Async<> finish(Progress::Report report);

 private:
  using Work = std::function<ProjectClone::Round(const PolicyPtr&, Progress&)>;
  bool has_one() const;
  Async<> run(Work work, Progress::Report report);

  PolicyCache& cache_;
  Notifier& notifier_;
  Turn turn_;
  std::optional<ProjectClone> clone_;  ///< Only whoever has the turn may use it, and `is_closed_`.
  bool is_closed_ = false;
  bool has_announced_ = false;
  Workers worker_{1};
};

}  // namespace cordon
