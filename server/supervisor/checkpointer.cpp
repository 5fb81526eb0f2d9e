#include "supervisor/checkpointer.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/watcher.hpp"
#include "policy/walk.hpp"
#include "session/settings.hpp"

namespace cordon {

void Checkpointer::set_policy(const SessionState& record, const Policy& policy) {
  record_ = record;
  const bool wanted = !record.scratch && record.starter != Starter::McpWrap;
  roots_ = wanted ? checkpoint_roots(record) : Strings{};
  off_ = wanted && roots_.empty() ? "there is no undo, because the project holds the whole home" : "";
  try {
    if (load_user_settings(record.config).checkpoint_limit_mb == 0) off_ = "config.json switches checkpoints off";
  } catch (const Error&) {
    // Pruning reports it.
  }
  project_is_writable_ = std::any_of(policy.boundaries.begin(), policy.boundaries.end(), [&](const std::string& path) {
    const auto overlaps = [&](const std::string& root) { return within(path, root) || within(root, path); };
    return std::any_of(roots_.begin(), roots_.end(), overlaps) && Walk::to(policy, path).view() == View::Writable;
  });
}

std::shared_ptr<Progress::Report> Checkpointer::listen(Progress::Report report) {
  std::erase_if(listeners_, [](const auto& each) { return each.expired(); });
  auto listener = std::make_shared<Progress::Report>(std::move(report));
  if (*listener) listeners_.push_back(listener);
  return listener;
}

void Checkpointer::tell_listeners(const std::string& text) {
  for (const auto& each : listeners_) {
    if (const auto listener = each.lock()) (*listener)(text);
  }
}

Async<bool> Checkpointer::before(std::string cause, Progress::Report report) {
  if (!project_is_writable_ || !off_.empty()) co_return false;
  const auto listening = listen(std::move(report));
  const bool queued = !turn_.is_free();
  const Turn::Held turn = co_await turn_.take();
  const bool recorded = co_await record();
  cause_ = std::move(cause);
  ++causes_set_;
  co_return queued || recorded;
}

Async<> Checkpointer::prepare() {
  if (turn_.is_free() && cause_.empty() && calls_.activity() == Activity::Idle) co_await before("", nullptr);
}

Async<> Checkpointer::after(Progress::Report report) {
  const auto listening = listen(std::move(report));
  const uint64_t asked_at = causes_set_;
  const Turn::Held turn = co_await turn_.take();
  const Activity activity = calls_.activity();
  // What was let in meanwhile has yet to make its changes, which must keep their cause.
  if (cause_.empty() || activity == Activity::CallsOpen || causes_set_ != asked_at) co_return;
  co_await record();
  cause_ = activity == Activity::JobsRemain ? "changes while jobs ran" : "";
}

Async<> Checkpointer::finish(Progress::Report report) {
  const auto listening = listen(std::move(report));
  const Turn::Held turn = co_await turn_.take();
  if (!cause_.empty()) co_await record();
  if (history_ && failure_.empty()) history_->close();
  off_ = "the session has ended";
  cause_.clear();
}

Async<bool> Checkpointer::record() {
  const auto loop = co_await asio::this_coro::executor;
  const Progress::Report report = [this, loop](const std::string& text) {
    asio::post(loop, [this, text] { tell_listeners(text); });
  };
  const auto left_out = std::make_shared<Strings>();
  try {
    if (history_ && failure_.empty() && !history_->may_have_changed(roots_)) co_return false;
    const std::function<void()> work = [this, left_out, report, state = record_, roots = roots_, cause = cause_] {
      if (!history_) history_.emplace(session_, state, Upkeep::Watching);
      Progress progress("making a checkpoint", report);
      *left_out = history_->record(roots, cause, progress);
    };
    co_await worker_.run(work);
    failure_.clear();
    out_of_watches_ = history_->out_of_watches();
    announce_left_out(*left_out);
  } catch (const Error& error) {
    if (std::exchange(failure_, error.what()).empty())
      notifier_.announce(CheckpointEvent{failure_},
                         "no checkpoint could be made, so undo can only go back to an earlier one: " + failure_);
  }
  co_return true;
}

void Checkpointer::announce_left_out(const Strings& paths) {
  if (paths.empty()) return;
  const std::string first = escape_controls(abbreviate(paths.front(), record_.home));
  const std::string reason =
      fmt::format("{}{} too large or unreadable", first, paths.size() > 1 ? " and more are" : " is");
  notifier_.announce(CheckpointEvent{reason},
                     "the checkpoint is not complete, and undo cannot bring back all: " + reason);
}

std::string Checkpointer::limit() const {
  if (!off_.empty()) return off_;
  if (!failure_.empty()) return "no checkpoint can be made: " + failure_;
  if (!out_of_watches_) return "";
  return Watcher::sees_contents() ? "the system is out of file watches, so each checkpoint scans the project; raise "
                                    "fs.inotify.max_user_watches"
                                  : "each checkpoint scans the whole project";
}

}  // namespace cordon
