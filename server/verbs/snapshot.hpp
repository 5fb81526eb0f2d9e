#pragma once

#include "session/directory.hpp"
#include "session/policy_source.hpp"

namespace cordon {

/// A session as a verb sees it. Loading it starts the supervisor, because the policy depends on the backend.
struct SessionSnapshot {
  explicit SessionSnapshot(const SessionDir& session);
  /// Throws if the profile is broken.
  LoadedPolicy policy() const { return load_policy(state, record); }
  bool has_gap(std::string_view id) const;

  std::string state;
  Json status;  ///< the supervisor's
  SessionState record;
};

/// Throws inside the sandbox. The kernel is what keeps the state out of reach; this only puts it into words.
void require_outside();

/// Journals a change, tells the model of it, and has the supervisor apply it. Returns the supervisor's status.
Json publish_change(const SessionDir& session, const std::string& event, Json fields, const std::string& for_model);

/// One indented line for each job, up to a handful.
std::string list_jobs(const Json& jobs);
/// Tells that running jobs keep the file rules that they started with, if any do.
std::string note_older_jobs(const Json& status);

/// The one that `id` names, by its id, a conversation's or a prefix; with no id, the live one of the current project.
/// If none is live, the latest ended one that `instead` accepts will do.
SessionDir choose_session(const std::string& state, const std::string& id,
                          const std::function<bool(const SessionDir&, const SessionState&)>& instead = {});
/// The ids of the project's other sessions that have ended, and hold changes. The latest few.
Strings ended_sessions_with_changes(const SessionDir& session, const SessionState& record);
/// Removes a session that has ended, unless something in it could still be applied or undone.
void forget_unless_needed(const SessionDir& session);

}  // namespace cordon
