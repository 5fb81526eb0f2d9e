#include "supervisor/clone_keeper.hpp"

#include "os/error.hpp"

namespace cordon {

bool CloneKeeper::has_one() const {
  return !cache_.record().clone.empty() && cache_.loaded().policy && has_clone(cache_.session());
}

Async<> CloneKeeper::run(Work work, Progress::Report report) {
  const Turn::Held turn = co_await turn_.take();
  if (is_closed_) co_return;
  const PolicyPtr policy = cache_.loaded().policy;
  const SessionDir session = cache_.session();
  const auto loop = co_await asio::this_coro::executor;
  Progress progress("bringing the clone of the project up to date", [&](const std::string& text) {
    if (report) asio::post(loop, [&report, text] { report(text); });
  });
  ProjectClone::Round round;
  const std::function<void()> on_worker = [&] {
    if (!clone_) clone_.emplace(session, policy->project, ProjectClone::claim(session, Lock::Exclusive));
    round = work(policy, progress);
  };
  co_await worker_.run(on_worker);
  for (const auto& problem : round.problems) notifier_.tell_both(problem);
  if (!round.took_changes || std::exchange(has_announced_, true)) co_return;
  notifier_.announce(LayeredEvent{{policy->project}},
                     "changes to the project are held for review. Commands work in a clone of it, so give them "
                     "relative paths: the real files are unchanged until the user types /cordon:apply. /cordon:diff "
                     "shows the changes");
}

Async<> CloneKeeper::prepare_for_call(Progress::Report report) {
  const Work work = [this](const PolicyPtr& policy, Progress& progress) {
    return clone_->sync(policy, ProjectClone::Look::AtEvents, progress);
  };
  try {
    co_await run(work, std::move(report));
  } catch (const Error& error) {
    if (has_clone(cache_.session())) throw;
    cache_.update([&](SessionState& record) { record.failed_layers[record.project] = error.what(); });
    notifier_.tell_both(fmt::format("the project is read-only under this profile, because {}", error.what()));
  }
}

Async<> CloneKeeper::sync(ProjectClone::Look look, Progress::Report report) {
  const Work work = [this, look](const PolicyPtr& policy, Progress& progress) {
    return clone_->sync(policy, look, progress);
  };
  if (has_one()) co_await run(work, std::move(report));
}

Async<> CloneKeeper::finish(Progress::Report report) {
  const Work work = [this](const PolicyPtr& policy, Progress& progress) {
    is_closed_ = true;
    return clone_->close(policy, progress);
  };
  if (has_one() || !turn_.is_free()) co_await run(work, std::move(report));
}

}  // namespace cordon
