#include "verbs/target.hpp"

#include <map>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/time_text.hpp"
#include "policy/duration.hpp"
#include "policy/login.hpp"
#include "policy/profile.hpp"
#include "session/journal.hpp"
#include "session/requests.hpp"
#include "verbs/pasted.hpp"

namespace cordon {

Target parse_target(const std::string& verb, const Strings& words, const std::string& home) {
  const Strings kinds = all_words<AccessKind>();
  const std::string usage = fmt::format("usage: {} KIND TARGET, where KIND is one of {}", verb, join(kinds, ", "));
  if (words.empty()) reject("{}", usage);
  const auto kind = parse_word<AccessKind>(lower(words[0]));
  if (!kind) reject("\"{}\" is not a kind\n{}", escape_controls(words[0]), usage);
  // A path with spaces may come without quotes.
  std::string text = join({words.begin() + 1, words.end()}, " ");
  if (text.empty()) reject("{}", usage);
  const bool path = is_path(make_access(*kind, ""));
  if (words.size() > 2 && (!path || words[2].starts_with('/') || words[2].starts_with('~')))
    reject("{} takes one target at a time", verb);

  if (path) {
    // Completing a file name in Claude Code's prompt leaves an "@" before it.
    if (text.starts_with('@') && !exists(text)) text.erase(0, 1);
    if (text.starts_with('~') && !within(text, "~")) reject("\"{}\": write ~/ or the full path", escape_controls(text));
    const std::string typed = absolute(text, current_directory(), home);
    const std::string resolved = resolve(typed).path;
    // A last word that goes on with a slash is part of the path, and not of a sentence.
    const size_t slash = words.back().find('/');
    const bool in_doubt = words.size() > 2 && (slash == kNone || slash == 0 || words.back().starts_with('~'));
    if (is_one_of(verb, {"allow", "deny"})) refuse_garbled_path(resolved, in_doubt);
    return {make_access(*kind, resolved), typed, text.ends_with('/')};
  }
  if (kind == AccessKind::Net) {
    const auto pattern = parse_host_pattern(text);
    if (!pattern)
      reject("\"{}\" is not a host, such as example.com, *.example.com or localhost:5432", escape_controls(text));
    return {Connect{pattern->text()}};
  }
  if (kind == AccessKind::Env && text.starts_with('$')) text.erase(0, 1);
  // A profile's secret can have dots in its name too, and keeps its capitals.
  if (const auto login =
          kind == AccessKind::Secret && !is_variable_name(text) ? parse_login_secret(text) : std::nullopt)
    return {UseSecret{login->text()}};
  if (!is_variable_pattern(text))
    reject("\"{}\" is not the name of a {}", escape_controls(text),
           kind == AccessKind::Env ? "variable" : word_for(*kind));
  return {make_access(*kind, text)};
}

std::string path_as_word(const std::string& path, const std::string& home) {
  return escape_controls(path.starts_with(home + "/") ? "~/" + shell_quote(path.substr(home.size() + 1))
                                                      : shell_quote(path));
}

Verdict judge_on_disk(const Policy& policy, const Access& access) {
  return judge(policy, access, is_file(access) ? file_type(target_of(access)) : FileType::Missing);
}

std::string describe_grant(const Grant& grant, const std::string& home) {
  Strings terms;
  if (grant.once)
    terms.emplace_back(grant.allows() && is_signature(grant.access) ? "for one signature" : "for one call");
  if (grant.expires != 0) terms.push_back("for " + format_duration(grant.expires - now_ms()));
  if (grant.saved) terms.emplace_back("saved for this project");
  if (terms.empty()) terms.emplace_back("for this session");
  return fmt::format("{} ({})", describe(grant.access, home), join(terms, ", "));
}

GrantEvent grant_event(const Grant& grant, const std::string& home) {
  return {.text = Request{grant.access}.text(home),
          .allow = grant.allows(),
          .kind = kind_of(grant.access),
          .target = target_of(grant.access),
          .once = grant.once,
          .saved = grant.saved,
          .expires = {grant.expires == 0 ? "" : iso_time(grant.expires)}};
}

}  // namespace cordon
