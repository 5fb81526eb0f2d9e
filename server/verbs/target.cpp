#include "verbs/target.hpp"

#include <map>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/profile.hpp"
#include "session/journal.hpp"
#include "session/requests.hpp"

namespace cordon {

Target parse_target(const std::string& verb, const Strings& words, const std::string& home) {
  const Strings kinds{"read", "write", "net", "socket", "env", "tool", "secret"};
  const std::string usage = fmt::format("usage: {} KIND TARGET, where KIND is one of {}", verb, join(kinds, ", "));
  if (words.empty()) reject("{}", usage);
  Target target{lower(words[0]), "", ""};
  if (std::count(kinds.begin(), kinds.end(), target.kind) == 0) {
    const bool path = words[0].find_first_of("/~") != std::string::npos;
    reject("\"{}\" is not a kind; did you mean \"{}\"?\n{}", escape_controls(words[0]),
           path ? "write " + escape_controls(words[0]) : nearest(words[0], kinds), usage);
  }
  // A path with spaces may come without quotes.
  std::string text = join({words.begin() + 1, words.end()}, " ");
  if (text.empty()) reject("{}", usage);
  const bool several =
      words.size() > 2 && (!target.is_path() || words[2].starts_with('/') || words[2].starts_with('~'));
  if (several) reject("{} takes one target at a time", verb);

  if (target.is_path()) {
    // Completing a file name in Claude Code's prompt leaves an "@" before it.
    if (text.starts_with('@') && !exists(text)) text.erase(0, 1);
    if (text.starts_with('~') && !within(text, "~")) reject("\"{}\": write ~/ or the full path", escape_controls(text));
    target.typed = absolute(text, current_directory(), home);
    target.value = resolve(target.typed).path;
    target.directory = text.ends_with('/');
  } else if (target.kind == "net") {
    const auto pattern = parse_host_pattern(text);
    if (!pattern)
      reject("\"{}\" is not a host, such as example.com, *.example.com or localhost:5432", escape_controls(text));
    target.value = pattern->text();
  } else {
    if (target.kind == "env" && text.starts_with('$')) text.erase(0, 1);
    if (!is_variable_name(text, true))
      reject("\"{}\" is not the name of a {}", escape_controls(text), target.kind == "env" ? "variable" : target.kind);
    target.value = text;
  }
  return target;
}

Verdict judge_target(const Policy& policy, const Target& target) {
  if (target.is_file()) {
    return judge_file(policy, target.value, target.kind == "write", Via::Command,
                      file_type(target.value) == FileType::Directory);
  }
  if (target.kind == "socket") return judge_socket(policy, target.value);
  if (target.kind == "env") return judge_variable(policy, target.value, false);
  if (target.kind == "secret") return judge_secret(policy, target.value);
  if (target.kind == "tool") return judge_tool(policy, target.value);
  const HostPattern pattern = parse_host_pattern(target.value).value();
  return judge_host(policy, {pattern.host, pattern.port == 0 ? uint16_t{443} : pattern.port});
}

int64_t parse_duration(const std::string& text) {
  static const std::map<std::string, int64_t> kSeconds = {{"s", 1},    {"sec", 1},   {"m", 60},   {"min", 60},
                                                          {"h", 3600}, {"hr", 3600}, {"d", 86400}};
  constexpr int64_t kLongest = int64_t{366} * 86400;
  constexpr const char* kDigits = "0123456789";
  int64_t seconds = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t unit = std::min(text.find_first_not_of(kDigits, at), text.size());
    const size_t next = std::min(text.find_first_of(kDigits, unit), text.size());
    const auto count = parse_number(text.substr(at, unit - at));
    const auto size = kSeconds.find(lower(text.substr(unit, next - unit)));
    if (!count || size == kSeconds.end() || *count > kLongest) {
      seconds = 0;
      break;
    }
    seconds += *count * size->second;
    at = next;
  }
  if (seconds <= 0 || seconds > kLongest)
    reject("\"{}\" is not a duration of up to a year, such as 90s, 10m or 1h30m", escape_controls(text));
  return seconds * 1000;
}

std::string format_duration(int64_t ms) {
  const int64_t seconds = (ms + 999) / 1000;
  const int64_t minutes = (seconds + 30) / 60;
  if (seconds < 120) return fmt::format("{}s", seconds);
  if (minutes < 60) return fmt::format("{}m", minutes);
  return minutes % 60 == 0 ? fmt::format("{}h", minutes / 60) : fmt::format("{}h{}m", minutes / 60, minutes % 60);
}

std::string describe_grant(const Grant& grant, const std::string& home) {
  Strings terms;
  if (grant.once) terms.emplace_back(grant.text() == "allow secret ssh" ? "for one signature" : "for one call");
  if (grant.expires != 0) terms.push_back("for " + format_duration(grant.expires - now_ms()));
  if (grant.saved) terms.emplace_back("saved for this project");
  if (terms.empty()) terms.emplace_back("for this session");
  return fmt::format("{} {} ({})", grant.kind, escape_controls(abbreviate(grant.target, home)), join(terms, ", "));
}

Json grant_json(const Grant& grant, const std::string& home) {
  return {{"text", Request{grant.kind, grant.target}.text(home)},
          {"allow", grant.allow},
          {"kind", grant.kind},
          {"target", grant.target},
          {"once", grant.once},
          {"saved", grant.saved},
          {"expires", grant.expires == 0 ? Json() : Json(iso_time(grant.expires))}};
}

}  // namespace cordon
