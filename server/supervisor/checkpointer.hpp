#pragma once

#include <optional>

#include "policy/policy.hpp"
#include "supervisor/announce.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {

/// Records the project around whatever could change it. A failure is announced, and stops nothing.
class Checkpointer {
 public:
  Checkpointer(SessionDir session, Announce announce) : session_(std::move(session)), announce_(std::move(announce)) {}

  void follow(const SessionState& record, const Policy& policy);
  /// `cause` is what the list will show if the project changes from here on.
  void before(const std::string& cause, const Progress::Report& report);
  void after(bool jobs_remain, const Progress::Report& report = {});
  void finish();
  /// Why there are no checkpoints, or why they are slow. Empty if all is well.
  std::string limit() const;

 private:
  void record(const Progress::Report& report);

  SessionDir session_;
  Announce announce_;
  SessionState record_;
  Strings roots_;
  bool project_is_writable_ = false;
  std::string off_;
  std::string failure_;
  std::string cause_;
  std::optional<History> history_;
};

}  // namespace cordon
