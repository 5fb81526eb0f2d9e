#include "hooks/claude_code/settings.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

namespace cordon {

std::string ClaudeSettings::directory(const std::string& home) {
  const std::string chosen = environment_value("CLAUDE_CONFIG_DIR");
  return chosen.empty() ? join_path(home, ".claude") : normalize(absolute(chosen, current_directory(), home));
}

Json ClaudeSettings::read(const std::string& path) {
  Json content = parse_json(read_untrusted(resolve(path).path, 32 * kMaxDocument).value_or(""));
  return content.is_object() ? content : Json();
}

Strings ClaudeSettings::managed_directories() {
  return {"/etc/claude-code", "/Library/Application Support/ClaudeCode"};
}

Strings ClaudeSettings::paths(const std::string& home, const std::string& project) {
  Strings paths{directory(home) + "/settings.json", join_path(project, ".claude/settings.json"),
                join_path(project, ".claude/settings.local.json"), directory(home) + "/remote-settings.json"};
  for (const auto& managed : managed_directories()) {
    paths.push_back(managed + "/managed-settings.json");
    for (const auto& name : list_names(managed + "/managed-settings.d")) {
      if (name.ends_with(".json") && !name.starts_with('.'))
        paths.push_back(fmt::format("{}/managed-settings.d/{}", managed, name));
    }
  }
  return paths;
}

ClaudeSettings::ClaudeSettings(const std::string& home, const std::string& project) {
  for (const std::string& path : paths(home, project)) {
    if (Json content = read(path); !content.is_null()) files_.push_back({path, std::move(content)});
  }
}

std::optional<std::string> ClaudeSettings::file_that_enables(const std::string& pointer) const {
  const Json::json_pointer place(pointer);
  for (auto file = files_.rbegin(); file != files_.rend(); ++file) {
    if (file->content.contains(place)) return file->content[place] == true ? std::optional(file->path) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace cordon
