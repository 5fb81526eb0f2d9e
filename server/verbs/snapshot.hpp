#pragma once

#include "os/json.hpp"
#include "protocol/events.hpp"
#include "protocol/status.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/directory.hpp"
#include "session/policy_source.hpp"

namespace cordon {

/// A session as a verb sees it. Loading it starts the supervisor, because the policy depends on the backend.
struct SessionSnapshot {
  enum class Ended { Refused, Shown };
  explicit SessionSnapshot(const SessionDir& session, Ended if_ended = Ended::Refused);
  /// Throws if the profile is broken.
  LoadedPolicy policy() const { return load_policy(state, record); }
  Capabilities capabilities() const { return backend_named(record.backend).capabilities(); }

  std::string state;
  bool ended;  ///< If so, the status is empty.
  SupervisorStatus status;
  SessionState record;
};

/// The variables that commands go without: the latest call's or, before the first, this process's.
Strings dropped_variables(const SessionSnapshot& live, const Policy& policy);

/// Throws inside the sandbox. The kernel is what keeps the state out of reach; this only puts it into words.
void require_outside();

/// Journals a change, tells the model of it, and has the supervisor apply it. Returns the supervisor's status.
SupervisorStatus publish_change(const SessionDir& session, const Event& event, const std::string& for_model);

/// One indented line for each job, up to a handful.
std::string list_jobs(const std::vector<JobStatus>& jobs);
Json jobs_json(const std::vector<JobStatus>& jobs);
/// Tells that running jobs keep the file rules that they started with, if any do.
std::string note_older_jobs(const SupervisorStatus& status);

/// The one that `id` names, by its id, a conversation's or a prefix; with no id, the live one of the current project.
/// If none is live, the latest ended one that `instead` accepts will do.
SessionDir choose_session(const std::string& state, const std::string& id,
                          const std::function<bool(const SessionDir&, const SessionState&)>& instead = {});
/// Whether choose_session() would find a live one, or several, for the current directory.
bool has_live_session(const std::string& state);
/// What started it, in words for a list.
std::string starter_title(const SessionState& record);

/// The ids of the project's other sessions that have ended, and hold changes. The latest few.
Strings ended_sessions_with_changes(const SessionDir& session, const SessionState& record);
}  // namespace cordon
