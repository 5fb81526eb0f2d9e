#pragma once

#include <string>

#include "protocol/events.hpp"
#include "session/directory.hpp"

namespace cordon {

/// Appends one entry, as schemas/journal-entry.schema.json describes. Throws if it cannot: what cannot be recorded
/// does not happen.
void journal(const SessionDir& session, const Event& event);
/// For what has happened already, and cannot be refused for want of space.
void journal_if_possible(const SessionDir& session, const Event& event);

struct JournalEntry {
  std::string time;
  std::string name;
  std::optional<Event> event;  ///< It is empty for an event of a later release.
};

/// Nothing for a damaged line.
std::optional<JournalEntry> parse_journal_line(std::string_view line);
/// So that call numbers go on where the last supervisor left off.
uint64_t last_call_in_journal(const SessionDir& session);
std::string iso_time(int64_t ms);
/// The time of day, in the user's zone.
std::string local_time(int64_t ms);
/// The same, with the date unless that is today.
std::string local_moment(int64_t ms);

enum class Audience { Model, User };

/// Keeps a message until the agent's next event can deliver it.
void leave_notice(const SessionDir& session, Audience audience, const std::string& text);
/// One message a line.
std::string take_notices(const SessionDir& session, Audience audience);

}  // namespace cordon
