#include "session/journal.hpp"

#include <fcntl.h>

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/process.hpp"
#include "os/time_text.hpp"
#include "session/journal_chain.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxField = 4096;

template <typename... Events>
void read_event(const Json& json, const std::string& name, std::optional<std::variant<Events...>>& event) {
  ((name == Events::kName ? read_json(json, std::get<Events>(event.emplace(Events{}))) : void()), ...);
}

}  // namespace

void journal(const SessionDir& session, const Event& event) {
  Json fields = std::visit([](const auto& each) { return json_of(each); }, event);
  for (Json& value : fields) {
    if (value.is_string() && value.get_ref<std::string&>().size() > kMaxField) {
      value = value.get_ref<std::string&>().substr(0, kMaxField) + "...";
    }
  }
  fields["version"] = kStateVersion;
  fields["time"] = iso_time(now_ms());
  fields["event"] = std::visit([](const auto& each) { return each.kName; }, event);
  append_chained(session, to_text(fields));
}

void journal_if_possible(const SessionDir& session, const Event& event) {
  try {
    journal(session, event);
  } catch (const Error&) {
    // The next call is refused with the cause.
  }
}

std::optional<JournalEntry> parse_journal_line(std::string_view line) {
  const Json json = parse_json(line);
  JournalEntry entry{text_of(json, "time"), text_of(json, "event"), {}};
  try {
    read_event(json, entry.name, entry.event);
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    entry.event.reset();
  }
  return entry.name.empty() ? std::nullopt : std::optional(entry);
}

uint64_t last_call_in_journal(const SessionDir& session) {
  const Fd file(open(session.journal_file().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return 0;
  lseek(file.get(), std::max<off_t>(lseek(file.get(), 0, SEEK_END) - static_cast<off_t>(kMaxDocument), 0), SEEK_SET);
  const Strings lines = split(read_all(file.get()), '\n');
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const auto entry = parse_journal_line(*line);
    if (entry && entry->event && std::holds_alternative<CallEvent>(*entry->event))
      return std::get<CallEvent>(*entry->event).call;
  }
  return 0;
}

}  // namespace cordon
