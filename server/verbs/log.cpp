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

}  // namespace
std::string describe_entry(const Json& entry, const std::string& home) {
  const std::string event = text_of(entry, "event");
  const auto text = [&](const Json& from, const char* key) {
    const Json& value = member(from, key);
    if (value.is_null()) return std::string();
    return escape_controls(
        (value.is_string() ? abbreviate(value.get<std::string>(), home) : to_text(value)).substr(0, 160));
  };
  const auto field = [&](const char* key) { return text(entry, key); };
  const auto grant = [&](const Json& each) {
    return fmt::format("{} {} {}", member(each, "allow") == true ? "allow" : "deny", text(each, "kind"),
                       text(each, "target"));
  };
  if (event == "call") return fmt::format("#{} {}", field("call"), field("command"));
  if (event == "exit")
    return member(entry, "status") == 0 ? "" : fmt::format("#{} status {}", field("call"), field("status"));
  if (event == "tool") return std::string(trim(field("tool") + " " + field("target")));
  if (event == "refusal")
    return fmt::format("{}: {} {} ({})", field("tool"), field("kind"), field("target"), field("rule"));
  if (event == "request")
    return fmt::format("{} {} (the agent says: {})", field("kind"), field("target"), field("reason"));
  if (event == "secret") return fmt::format("{} in {} to {}", field("name"), field("request"), field("host"));
  if (event == "signature") return fmt::format("{} with the key {}", field("purpose"), field("key"));
  if (event == "untaint") return "restored what was suspended";
  if (event == "grant") return grant(entry);
  std::string endpoint = field("host") + ":" + field("port");
  if (event == "connect") return endpoint;
  if (event == "close") return fmt::format("{}, {} bytes out and {} in", endpoint, field("sent"), field("received"));
  if (event == "failure") return fmt::format("{} ({})", endpoint, field("reason"));
  if (event == "publish") return fmt::format("port {} as localhost:{}", field("port"), field("host_port"));
  if (event == "held") return fmt::format("{} ({})", field("path"), field("rule"));
  if (event == "undo") return fmt::format("to checkpoint {}, {} file(s)", field("checkpoint"), field("files"));
  if (is_one_of(event, {"apply", "discard"})) return field("files") + " file(s)";
  Strings parts;
  for (const Json& path : member(entry, "paths")) parts.push_back(text({{"path", path}}, "path"));
  for (const Json& each : member(entry, "grants")) parts.push_back(grant(each));
  for (const char* key : {"host", "profile", "kind", "target", "path", "command", "hash", "reason"}) {
    if (!field(key).empty()) parts.push_back(field(key));
  }
  for (const Json& addon : member(entry, "addons"))
    parts.push_back("+" + escape_controls(addon.is_string() ? addon.get<std::string>() : ""));
  return join(parts, " ");
}

namespace {

std::string format_line(const std::string& line, const LogOptions& options, const std::string& home) {
  const Json entry = parse_json(line);
  const std::string event = text_of(entry, "event");
  if (event.empty()) {
    complain("skipped a damaged line of the journal");
    return "";
  }
  if (options.denied && !is_one_of(event, {"refusal", "held", "changed", "swap", "drift"})) return "";
  if (options.json) return line + "\n";
  std::string text = describe_entry(entry, home);
  if (is_one_of(event, {"refusal", "request"}) && entry.contains("number"))
    text += "  /cordon:allow " + to_text(entry["number"]);
  return text.empty()
             ? ""
             : fmt::format("{}  {:<8} {}\n", time_of_day(text_of(entry, "time")), escape_controls(event), text);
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
