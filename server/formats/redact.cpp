#include "formats/redact.hpp"

#include <algorithm>

#include "git/config.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/credential.hpp"

namespace cordon {
namespace {

constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

bool is_switch(std::string_view value) {
  return is_one_of(lower(value), {"", "true", "false", "yes", "no", "on", "off", "0", "1", "null", "[]", "{}"});
}

/// Where the value starts that a script gives to the name between `begin` and `end`. kNone if it gives it none there.
size_t start_of_value(const std::string& script, size_t begin, size_t end) {
  if (script[end] == '=') return end + 1;
  // fish and csh have a blank in the place of the equals sign.
  const size_t line = script.rfind('\n', begin) + 1;
  const Strings before = split(trim(std::string_view(script).substr(line, begin - line)), ' ');
  const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
  const bool sets = !before.empty() && is_one_of(before[0], {"set", "setenv"}) &&
                    std::all_of(before.begin() + 1, before.end(), is_option);
  return sets && script[end] == ' ' ? script.find_first_not_of(' ', end) : kNone;
}

/// Empties the values and keeps the statements, so that the script still runs.
std::string without_assigned_credentials(std::string script) {
  for (size_t end = 0;;) {
    const size_t begin = script.find_first_of(kNameCharacters, end);
    end = script.find_first_not_of(kNameCharacters, begin);
    if (end == kNone) return script;
    if (script[end] != '=' && script[end] != ' ') continue;
    const std::string name = script.substr(begin, end - begin);
    // Scripts use these for all sorts of things.
    if (is_one_of(name, {"key", "pass", "pat", "pwd"}) || !names_a_credential(name)) continue;
    size_t start = start_of_value(script, begin, end);
    if (start >= script.size()) continue;
    if (script.compare(start, 2, "$'") == 0) ++start;
    const char quote = script[start] == '"' || script[start] == '\'' ? script[start++] : '\0';
    std::string ends = quote == 0 ? " \t\r\n;&|)\"'" : std::string(1, quote);
    if (const std::string lead = "${" + name + ":-"; quote != '\'' && script.compare(start, lead.size(), lead) == 0) {
      start += lead.size();
      ends = "}";
    }
    size_t stop = start;
    while (stop < script.size() && ends.find(script[stop]) == kNone)
      stop += quote != '\'' && script[stop] == '\\' ? 2U : 1U;
    const std::string value = script.substr(start, stop - start);
    const bool computed = quote != '\'' && value.find_first_of("$`(") == 0;
    if (!computed && !is_switch(value) && !value.starts_with("~/")) script.erase(start, value.size());
  }
}

std::string scrubbed(const std::string& text) { return without_assigned_credentials(without_tokens(text)); }

/// The gateway goes through the user's proxy, which is out of reach from inside.
bool names_a_proxy(const std::string& key) {
  const Strings words = words_in_name(key);
  return !words.empty() && words.back() == "proxy" && words.front() != "no";
}

/// Bundler keeps a login under the name of its host.
bool names_a_bundler_login(const std::string& key) {
  return key.starts_with("BUNDLE_") && contains(key, "__") &&
         !is_one_of(key.substr(0, key.find("__")), {"BUNDLE_BUILD", "BUNDLE_MIRROR", "BUNDLE_LOCAL", "BUNDLE_GEM"});
}

bool is_credential(const Strings& keys, const std::string& value) {
  if (keys.empty()) return false;
  const auto above = [&](auto test) { return std::any_of(keys.begin(), keys.end() - 1, test); };
  if (above([](const std::string& key) { return is_one_of(key, {"servers", "proxies", "proxy_servers"}); }))
    return true;
  const std::string& key = keys.back();
  if (is_switch(value)) return false;
  if (names_a_credential(key) || names_a_proxy(key) || names_a_bundler_login(key)) return true;
  // Whatever a registry is called, its address stays.
  return !contains(value, "://") &&
         above([](const std::string& outer) { return !outer.starts_with('#') && names_a_credential(outer); });
}

/// People keep an old token in a comment.
bool has_credential_in_comment(const std::string& text) {
  const Strings lines = split(text, '\n');
  return std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    const size_t start = std::min({line.find_first_of("#;"), line.find("<!--"), line.find("// ")});
    if (start == kNone) return false;
    const size_t end = std::min({line.find('=', start), line.find(": ", start), line.find("</", start)});
    return end != kNone && names_a_credential(line.substr(start, end - start));
  });
}

/// In git's configuration a section says nothing of its keys, and a URL with a login can be a section's name.
Redacted redact_git_config(const std::string& text, const Relocate& relocate) {
  auto settings = parse_git_config(text);
  if (!settings) fail("it is not valid git configuration");
  const std::vector<GitSetting> original = *settings;
  std::erase_if(*settings, [](const GitSetting& setting) { return is_credential({setting.key}, setting.value); });
  for (GitSetting& setting : *settings) {
    setting.value = scrubbed(setting.value);
    if (setting.subsection) setting.subsection = without_tokens(*setting.subsection);
  }
  const bool differs = *settings != original;
  for (GitSetting& setting : *settings) {
    if (relocate && setting.includes_a_file()) setting.value = relocate(setting.value);
  }
  return {format_git_config(*settings), differs};
}

Redacted redact_settings(SettingsFormat format, const std::string& text, const KeptLogins& logins) {
  Redacted result;
  size_t position = 0;
  result.text = edit_settings(format, text, [&](const Strings& keys, const std::string& value) {
    if (const auto login = logins.values.find(position++); login != logins.values.end())
      return std::optional(login->second);
    auto kept = logins.nothing_else || is_credential(keys, value) ? std::nullopt : std::optional(scrubbed(value));
    result.differs = result.differs || kept != value;
    return kept;
  });
  // A key can hold a login too.
  result.text = without_tokens(result.text);
  return result;
}

}  // namespace

Redacted without_credentials(SettingsFormat format, const std::string& text, const Relocate& relocate,
                             const KeptLogins& logins) {
  if (format == SettingsFormat::Shell) {
    std::string script = scrubbed(text);
    const bool differs = script != text;
    return {std::move(script), differs};
  }
  Redacted result =
      format == SettingsFormat::Git ? redact_git_config(text, relocate) : redact_settings(format, text, logins);
  result.differs = result.differs || without_tokens(text) != text || has_credential_in_comment(text);
  // pugixml reads UTF-16 too, in which nothing here can see a comment.
  result.differs = result.differs || text.find('\0') != kNone;
  return result;
}

std::string redacted_name(const std::string& path) { return fmt::format("{:016x}{}", name_hash(path), name_of(path)); }

}  // namespace cordon
