#include "session/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/process.hpp"
#include "session/journal_chain.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxField = 4096;
constexpr size_t kMaxNotices = 20;
constexpr off_t kMaxNoticeBytes = 65'536;

std::string notice_file(const SessionDir& session, Audience audience) {
  return session.file(audience == Audience::Model ? "notices-model" : "notices-user");
}

template <typename... Events>
void read_event(const Json& json, const std::string& name, std::optional<std::variant<Events...>>& event) {
  ((name == Events::kName ? read_json(json, std::get<Events>(event.emplace(Events{}))) : void()), ...);
}

}  // namespace

std::string iso_time(int64_t ms) {
  const time_t seconds = ms / 1000;
  tm parts{};
  std::array<char, 32> text{};
  strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
  return fmt::format("{}.{:03}Z", text.data(), ms % 1000);
}

std::string local_time(int64_t ms) {
  const time_t seconds = ms / 1000;
  tm parts{};
  std::array<char, 16> text{};
  strftime(text.data(), text.size(), "%H:%M:%S", localtime_r(&seconds, &parts));
  return text.data();
}

std::string local_moment(int64_t ms) {
  const auto day_of = [](time_t seconds) {
    tm parts{};
    std::array<char, 16> text{};
    strftime(text.data(), text.size(), "%Y-%m-%d ", localtime_r(&seconds, &parts));
    return std::string(text.data());
  };
  return (day_of(ms / 1000) == day_of(now_ms() / 1000) ? "" : day_of(ms / 1000)) + local_time(ms);
}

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

void leave_notice(const SessionDir& session, Audience audience, const std::string& text) {
  // Without an agent, nobody collects them.
  struct stat info {};
  if (stat(notice_file(session, audience).c_str(), &info) == 0 && info.st_size > kMaxNoticeBytes) return;
  try {
    append_file(notice_file(session, audience), text + "\n");
  } catch (const Error&) {
    // As above.
  }
}

std::string take_notices(const SessionDir& session, Audience audience) {
  const Fd file(open(notice_file(session, audience).c_str(), O_RDWR | O_CLOEXEC));
  if (!file || flock(file.get(), LOCK_EX) != 0) return "";
  Strings lines = split(read_all(file.get(), kMaxDocument), '\n');
  if (lines.empty() || ftruncate(file.get(), 0) != 0) return "";
  // A job that keeps trying repeats itself. The last of equal lines stays, so that "allowed, revoked, allowed" ends
  // right.
  std::set<std::string> seen;
  std::reverse(lines.begin(), lines.end());
  std::erase_if(lines, [&](const std::string& line) { return !seen.insert(line).second; });
  std::reverse(lines.begin(), lines.end());
  if (lines.size() > kMaxNotices) {
    const size_t more = lines.size() - kMaxNotices;
    lines.resize(kMaxNotices);
    lines.push_back(fmt::format("... and {} more; /cordon:log lists them", more));
  }
  return join(lines, "\n");
}

}  // namespace cordon
