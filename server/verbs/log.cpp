#include <deque>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/time_text.hpp"
#include "session/journal.hpp"
#include "session/journal_chain.hpp"
#include "session/journal_tail.hpp"
#include "verbs/export.hpp"
#include "verbs/review.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

constexpr size_t kRecent = 40;

class LineFormat {
 public:
  LineFormat(const SessionDir& session, const LogOptions& options) : options_(options), home_(session.load().home) {
    if (options.format == LogFormat::Otlp) export_.emplace(session);
  }

  /// Empty for a line that is left out.
  std::string operator()(const std::string& line) const {
    const auto entry = parse_journal_line(line);
    if (!entry) {
      complain("skipped a damaged line of the journal");
      return "";
    }
    if (options_.denied && !is_denial(entry->name)) return "";
    if (export_) return export_->as_otlp(parse_json(line));
    if (options_.format == LogFormat::JsonLines) return line + "\n";
    std::string text = entry->event ? describe_event(*entry->event, home_) : "(a later release wrote this)";
    if (const auto number = entry->event ? number_to_allow(*entry->event) : std::nullopt)
      text += fmt::format("  /cordon:allow {}", *number);
    const auto time = parse_iso_time(entry->time);
    return text.empty() ? ""
                        : fmt::format("{}  {:<8} {}\n", time ? local_time(*time) : "??:??:??",
                                      escape_controls(entry->name), text);
  }

 private:
  LogOptions options_;
  std::string home_;
  std::optional<JournalExport> export_;
};

}  // namespace

void print_log(const SessionDir& session, const LogOptions& options) {
  const LineFormat format(session, options);
  JournalTail tail(session);
  const auto print = [&](const std::string& line) { write_all(STDOUT_FILENO, format(line)); };

  if (options.all || options.format != LogFormat::Text) {
    tail.read_on(print);
  } else {
    std::deque<std::string> recent;
    size_t total = 0;
    tail.read_on([&](const std::string& line) {
      std::string text = format(line);
      if (text.empty()) return;
      recent.push_back(std::move(text));
      if (++total > kRecent) recent.pop_front();
    });
    if (total > kRecent) recent.push_front(fmt::format("({} earlier entries; --all shows them)\n", total - kRecent));
    if (total == 0 && !options.follow)
      recent.emplace_back(options.denied ? "Nothing was refused.\n" : "The journal is empty.\n");
    for (const auto& text : recent) write_all(STDOUT_FILENO, text);
  }
  for (bool is_live = options.follow; is_live;) {
    is_live = session.exists() && session.is_live(session.load());
    usleep(200'000);
    tail.read_on(print);
  }
}

Reply verify_log(const SessionDir& session) {
  const ChainReport report = verify_chain(session);
  const bool intact = report.problem.empty();
  Reply reply{"",
              {{"session", session.id()},
               {"intact", intact},
               {"problem", intact ? Json() : Json(report.problem)},
               {"entries", report.entries},
               {"older_entries", report.older},
               {"hash", report.hash.empty() ? Json() : Json(report.hash)}},
              intact ? 0 : 1};
  if (!intact) {
    reply.text = fmt::format("The journal of {} is NOT intact: {}.", session.id(), report.problem);
  } else if (report.entries > 0) {
    reply.text = fmt::format("The journal of {} is intact. Entry {} is the last, and has the hash\n{}", session.id(),
                             report.entries, report.hash);
  } else {
    reply.text = fmt::format("The journal of {} has no chained entries.", session.id());
  }
  if (intact && report.older > 0)
    reply.text +=
        fmt::format("\nAn earlier release wrote {} without a hash. {}", counted(report.older, "line"),
                    report.entries > 0 ? "They are as they were when the chain began." : "They cannot be verified.");
  return reply;
}

}  // namespace cordon
