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

}  // namespace cordon
