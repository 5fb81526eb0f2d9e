#include <fcntl.h>

#include <ctime>
#include <deque>

#include "os/error.hpp"
#include "os/fd.hpp"
#include "os/path.hpp"
#include "session/journal.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

constexpr size_t kRecent = 40;
constexpr size_t kChunk = 1 << 16;

std::string time_of_day(const std::string& iso) {
  tm parts{};
  if (strptime(iso.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return "??:??:??";
  return local_time(int64_t{1000} * timegm(&parts));
}

std::string format_line(const std::string& line, const LogOptions& options, const std::string& home) {
  const auto entry = parse_journal_line(line);
  if (!entry) {
    complain("skipped a damaged line of the journal");
    return "";
  }
  if (options.denied && !is_denial(entry->name)) return "";
  if (options.json) return line + "\n";
  std::string text = entry->event ? describe_event(*entry->event, home) : "(a later release wrote this)";
  if (const auto number = entry->event ? number_to_allow(*entry->event) : std::nullopt)
    text += fmt::format("  /cordon:allow {}", *number);
  return text.empty() ? ""
                      : fmt::format("{}  {:<8} {}\n", time_of_day(entry->time), escape_controls(entry->name), text);
}

}  // namespace

void print_log(const SessionDir& session, const LogOptions& options) {
  const SessionState record = session.load();
  const Fd file(check(open(session.journal_file().c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600), "cannot read {}",
                      session.journal_file()));
  std::string partial;
  const auto read_on = [&](const std::function<void(std::string)>& take) {
    for (std::string chunk; !(chunk = read_all(file.get(), kChunk)).empty();) {
      partial += chunk;
      const size_t whole = partial.rfind('\n') + 1;
      for (const auto& line : split(std::string_view(partial).substr(0, whole), '\n')) {
        if (std::string text = format_line(line, options, record.home); !text.empty()) take(std::move(text));
      }
      partial.erase(0, whole);
    }
  };
  const auto print = [](const std::string& text) { write_all(STDOUT_FILENO, text); };

  if (options.all || options.json) {
    read_on(print);
  } else {
    std::deque<std::string> recent;
    size_t total = 0;
    read_on([&](std::string text) {
      recent.push_back(std::move(text));
      if (++total > kRecent) recent.pop_front();
    });
    if (total > kRecent) print(fmt::format("({} earlier entries; --all shows them)\n", total - kRecent));
    if (total == 0 && !options.follow) print(options.denied ? "Nothing was refused.\n" : "The journal is empty.\n");
    for (const auto& text : recent) print(text);
  }
  while (options.follow && session.exists() && session.is_live(session.load())) {
    usleep(200'000);
    read_on(print);
  }
}

}  // namespace cordon
