#pragma once

// What `diff`, `apply`, `discard` and `undo` share. They also work on a session that has ended.

#include "session/link.hpp"
#include "session/policy_source.hpp"
#include "verbs/verbs.hpp"
#include "workspace/review/apply.hpp"
#include "workspace/review/patch.hpp"

namespace cordon {

/// The most lines in a list that a verb prints.
constexpr size_t kListed = 30;

/// A session whose files a verb has to itself, with the supervisor's notes up to date.
struct SettledSession {
  SettledSession(const SessionDir& settled, const Progress::Report& report);

  /// Keeps the monitor from taking these for a job's work.
  void expect_writes(const Strings& paths);
  /// Journals what was done, and tells the supervisor and the model. Returns a line about running jobs, if needed.
  std::string conclude(const Event& event, const std::string& for_model);
  /// Relative to the project, where it is in it.
  std::string display_path(const std::string& path) const;
  Selection select(const ReviewOptions& options) const;

  SessionDir session;
  Fd lock;
  std::optional<SupervisorLink> link;
  SessionState record;
  PolicyPtr policy;
};

/// Relative to the project, where it is in it. It is safe to print.
std::string path_for_display(const std::string& path, const std::string& project, const std::string& home);
std::string counted(size_t number, std::string_view noun);
/// The first `limit` lines, and how many more there are.
std::string some_lines(const Strings& lines, size_t limit);

}  // namespace cordon
