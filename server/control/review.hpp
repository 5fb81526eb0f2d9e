#pragma once

// What `diff`, `apply`, `discard` and `undo` share. They also work on a session that has ended.

#include "changes/review/apply.hpp"
#include "control/verbs.hpp"
#include "session/link.hpp"
#include "session/policy_source.hpp"

namespace cordon {

/// A session whose files a verb has to itself, with the supervisor's notes up to date.
struct SettledSession {
  SettledSession(const Session& settled, const Progress::Report& report);

  /// Keeps the sentry from taking these for a job's work.
  void vouch_for(const Strings& paths);
  /// Journals what was done, and tells the supervisor and the model. Returns a line about running jobs, if needed.
  std::string conclude(const std::string& event, Json fields, const std::string& for_model);
  /// Relative to the project, where it is in it.
  std::string shown(const std::string& path) const;
  Selection select(const ReviewOptions& options) const;

  Session session;
  Fd lock;
  std::optional<SupervisorLink> link;
  Record record;
  std::shared_ptr<const Policy> policy;
};

/// "added", "deleted" or "changed".
const char* kind_of_change(unsigned old_mode, unsigned new_mode);
std::string counted(size_t number, std::string_view noun);
/// The first `limit` lines, and how many more there are.
std::string some_lines(const Strings& lines, size_t limit);

}  // namespace cordon
