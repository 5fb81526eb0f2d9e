#include "supervisor/checkpointer.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"
#include "session/settings.hpp"

namespace cordon {

void Checkpointer::follow(const SessionState& record, const Policy& policy) {
  record_ = record;
  const bool wanted = !record.self_test && record.host != "mcp-wrap";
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

void Checkpointer::before(const std::string& cause, const Progress::Report& report) {
  if (!project_is_writable_ || !off_.empty()) return;
  record(report);
  cause_ = cause;
}

void Checkpointer::after(bool jobs_remain, const Progress::Report& report) {
  if (cause_.empty()) return;
  record(report);
  cause_ = jobs_remain ? "changes while jobs ran" : "";
}

void Checkpointer::record(const Progress::Report& report) {
  try {
    if (!history_) history_.emplace(session_, record_, true);
    if (failure_.empty() && !history_->may_have_changed(roots_)) return;
    Progress progress("making a checkpoint", report);
    const Strings left_out = history_->record(roots_, cause_, progress);
    failure_.clear();
    if (left_out.empty()) return;
    const std::string first = escape_controls(abbreviate(left_out.front(), record_.home));
    const std::string reason =
        fmt::format("{}{} too large or unreadable", first, left_out.size() > 1 ? " and more are" : " is");
    announce_("checkpoint", {{"reason", reason}},
              "the checkpoint is not complete, and undo cannot bring back all: " + reason);
  } catch (const Error& error) {
    if (!std::exchange(failure_, error.what()).empty()) return;
    announce_("checkpoint", {{"reason", failure_}},
              "no checkpoint could be made, so undo can only go back to an earlier one: " + failure_);
  }
}

void Checkpointer::finish() {
  after(false);
  if (history_ && failure_.empty()) history_->close();
}

std::string Checkpointer::limit() const {
  if (!off_.empty()) return off_;
  if (!failure_.empty()) return "no checkpoint can be made: " + failure_;
  if (!history_ || !history_->out_of_watches()) return "";
  return record_.backend == "seatbelt" ? "each checkpoint scans the whole project"
                                       : "the system is out of file watches, so each checkpoint scans the project; "
                                         "raise fs.inotify.max_user_watches";
}

}  // namespace cordon
