#include "session/host_settings.hpp"

#include <unistd.h>

#include <algorithm>

#include "formats/settings_file.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

/// Claude Code rewrites ~/.claude.json all the time, and it can be large.
constexpr off_t kLargeSettings = off_t{128} << 10;
constexpr int64_t kRereadLargeMs = 30'000;

/// These have patterns and prose in them, which mention files that nothing runs.
bool only_mentions_files(const Strings& keys) {
  return std::any_of(keys.begin(), keys.end(), [](const std::string& key) {
    return is_one_of(lower(key),
                     {"permissions", "permission", "sandbox", "description", "prompt", "template", "matcher", "if"});
  });
}

bool is_command(const Strings& keys) {
  const std::string last = keys.empty() ? "" : lower(keys.back());
  return is_one_of(last, {"command", "args", "notify"}) || last.ends_with("helper") || last.ends_with("refresh") ||
         last.ends_with("export");
}

std::string front_matter_of(const std::string& text) {
  const size_t start = text.find("---");
  const size_t end = text.find("\n---", start);
  return start > 3 || end == kNone ? "" : text.substr(start, end - start);
}

}  // namespace

HostSettingsWatch::Reading HostSettingsWatch::read(const HostSettings& file, const SessionState& record) {
  Reading reading{file_stamp(file.path), now_ms()};
  const auto take = [&](const Strings& keys, const std::string& value) {
    const std::string key = join(keys, ".");
    const auto is_wanted = [&](const std::string& start) { return key.starts_with(start); };
    if ((!file.keys.empty() && std::none_of(file.keys.begin(), file.keys.end(), is_wanted)) ||
        only_mentions_files(keys))
      return;
    const std::string reason =
        fmt::format("protected: {} names it{}", escape_controls(abbreviate(file.path, record.home)),
                    keys.empty() ? "" : " as " + escape_controls(keys.back()));
    for (const NamedFile& named : files_named_in(value, record.project, record.home)) {
      const Strings& instructions = toolchains().instructions;
      if (std::count(instructions.begin(), instructions.end(), name_of(named.path)) > 0) continue;
      add_once(reading.rules, {.path = named.path, .reason = reason, .for_host = true});
      // A server starts with the host, in the project.
      if (named.relative && is_command(keys) && !contains(lower(key), "mcp")) reading.relative_path = named.path;
    }
    if (!is_command(keys)) return;
    for (const auto& word : shell_split(value).value_or(Strings{})) {
      if (!word.empty() && word.find_first_of("/*?") == kNone && !word.starts_with('.')) reading.programs.insert(word);
    }
  };
  std::string text;
  try {
    text = read_untrusted(resolve(file.path).path, 32 * kMaxDocument).value_or("");
    const bool markdown = file.path.ends_with(".md");
    if (markdown) text = contains(text, "\nhooks:") || contains(text, "\nmcpServers:") ? front_matter_of(text) : "";
    edit_settings(markdown ? SettingsFormat::Yaml : format_of_settings(file.path), text,
                  [&](const Strings& keys, const std::string& value) {
                    take(keys, value);
                    return std::optional(value);
                  });
  } catch (const Error& error) {
    reading.problem = fmt::format("{} cannot be parsed ({}), so every file that it mentions is protected",
                                  escape_controls(abbreviate(file.path, record.home)), error.what());
    for (auto line : split(text.substr(0, kMaxDocument), '\n')) {
      for (const char* syntax : {"\"", "\\", "[", "]"}) replace_all(line, syntax, " ");
      take(file.keys.empty() ? Strings{"command"} : Strings{file.keys.front(), "command"}, line);
    }
  }
  return reading;
}

/// A directory of the project is often on the PATH, as a virtual environment's is. No new program there may take the
/// place of one that the host runs.
void HostSettingsWatch::guard_search_path(const SessionState& record, std::vector<BuiltinRule>& rules) {
  std::set<std::string> names{"bash", "env", "gh", "git", "node", "ps", "rg", "sh", "uname", "which", "zsh"};
  for (const auto& [path, reading] : read_) names.insert(reading.programs.begin(), reading.programs.end());
  const auto has_program = [](const std::string& directory, const std::string& name) {
    return directory.starts_with('/') && access(join_path(directory, name).c_str(), X_OK) == 0;
  };
  for (const auto& entry : record.search_path) {
    const std::string directory = normalize(absolute(entry, record.project, record.home));
    const auto holds_it = [&](const std::string& root) { return within(directory, root); };
    if (!holds_it(record.project) && std::none_of(record.added_roots.begin(), record.added_roots.end(), holds_it))
      continue;
    if (within(record.home, record.project)) continue;
    if (!entry.starts_with('/')) relative_path_ = directory;
    for (const auto& name : names) {
      const auto has_it = [&](const std::string& other) { return has_program(other, name); };
      if (has_it(directory) || (std::none_of(record.search_path.begin(), record.search_path.end(), has_it) &&
                                !is_one_of(name, {"gh", "rg"})))
        continue;
      rules.push_back({.path = directory,
                       .reason = "protected: the agent's host would find it on your PATH, and run it",
                       .pattern = name,
                       .for_host = true});
    }
  }
}

std::vector<BuiltinRule> HostSettingsWatch::missing_rules(const SessionState& record) {
  bool changed = !is_recorded_;
  for (const HostSettings& file : record.host_settings) {
    Reading& last = read_[file.path];
    if (file_stamp(file.path) == last.stamp ||
        (now_ms() - last.time < kRereadLargeMs && examine(file.path).st_size > kLargeSettings))
      continue;
    last = read(file, record);
    changed = true;
  }
  std::vector<BuiltinRule> rules;
  if (!changed) return rules;
  relative_path_.clear();
  for (const auto& [path, reading] : read_) {
    rules.insert(rules.end(), reading.rules.begin(), reading.rules.end());
    if (!reading.relative_path.empty()) relative_path_ = reading.relative_path;
  }
  guard_search_path(record, rules);
  std::erase_if(
      rules, [&](const BuiltinRule& rule) { return std::count(record.rules.begin(), record.rules.end(), rule) > 0; });
  is_recorded_ = rules.empty();
  return rules;
}

Strings HostSettingsWatch::warnings() const {
  Strings problems;
  for (const auto& [path, reading] : read_) {
    if (!reading.problem.empty()) problems.push_back(reading.problem);
  }
  return problems;
}

}  // namespace cordon
