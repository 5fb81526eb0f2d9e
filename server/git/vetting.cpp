#include "git/vetting.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "git/checkout.hpp"
#include "git/harmless.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

/// Whether git, sent to `target`, would find there only hooks and configuration that are guarded too.
bool is_guarded_repository(const Policy& policy, const std::string& target) {
  try {
    const Resolved resolved = resolve(target);
    const Walk config = Walk::to(policy, join_path(resolved.path, "config"), Via::Command, FileType::File);
    return resolved.links.empty() && config.guard() != nullptr && !is_git_reference(config.path());
  } catch (const Error&) {
    return false;
  }
}

GitFinding vet_hooks(const std::string& path) {
  const Fd directory = open_directory(path);
  if (!directory) return {errno == ENOENT ? Strings{} : Strings{path}};
  GitFinding finding;
  for (const auto& entry : list_directory(directory.get())) {
    if (!entry.name.ends_with(".sample")) finding.harmful.push_back(join_path(path, entry.name));
  }
  return finding;
}

GitFinding vet_config(const Policy& policy, const std::string& path, const std::string& text) {
  auto settings = parse_git_config(text);
  if (!settings) return {{path}};
  const Strings refused = refused_git_settings(policy, "", text, path);
  if (refused.empty()) return {};
  std::erase_if(*settings, [&](const GitSetting& setting) { return !is_harmless(policy, setting, path); });
  return {{path}, "it sets " + join(refused, ", ") + "; the rest was put back", format_git_config(*settings)};
}

}  // namespace

Strings refused_git_settings(const Policy& policy, const std::string& before, const std::string& after,
                             const std::string& file) {
  constexpr size_t kNamed = 5;
  auto old = parse_git_config(before);
  auto now = parse_git_config(after);
  if (!old || !now) return {"text that is no valid configuration"};
  for (auto* settings : {&*old, &*now})
    std::erase_if(*settings, [&](const GitSetting& setting) { return may_change(policy, setting, file, before); });
  // Their order counts too: the last of several wins.
  if (*old == *now) return {};
  Strings refused;
  for (const auto& [these, others] : {std::pair{&*now, &*old}, {&*old, &*now}}) {
    for (const GitSetting& setting : *these) {
      if (refused.size() < kNamed && std::count(others->begin(), others->end(), setting) == 0)
        add_once(refused, escape_controls(setting.name().substr(0, 80)));
    }
  }
  return refused.empty() ? Strings{"the order of its settings"} : refused;
}

bool is_harmless_git_file(const Policy& policy, const std::string& path, const std::string& content) {
  const std::string name = name_of(path);
  if (name == ".git") {
    const std::string target = git_pointer_target(content, parent_of(path));
    const size_t git = target.find("/.git/");
    if (git == std::string::npos || contains(target.substr(git), "..")) return false;
    const std::string rest = target.substr(git + std::strlen("/.git/"));
    return (rest.starts_with("worktrees/") || rest.starts_with("modules/")) &&
           within(path, normalize(target.substr(0, git + 1)));
  }
  if (!contains(path, "/.git/")) return false;
  if (is_one_of(name, {"config", "config.worktree"})) return refused_git_settings(policy, "", content, path).empty();
  if (name_of(parent_of(parent_of(path))) == "worktrees" && name == "commondir") return content == "../..\n";
  return name_of(parent_of(path)) == "hooks" && name.ends_with(".sample");
}

GitFinding vet_git_file(const Policy& policy, const std::string& path) {
  const std::string name = policy.key(name_of(path));
  if (name == "hooks") return vet_hooks(path);
  struct stat info {};
  const auto text = read_untrusted(path, kMaxDocument);
  if (!with_owner_access(parent_of(path), [&] { return lstat(path.c_str(), &info) == 0; })) return {};
  // Through a second name it could be changed where no watcher looks.
  if (!text || info.st_nlink > 1) return {{path}};
  if (name.starts_with("config")) return vet_config(policy, path, *text);

  const std::string directory = parent_of(path);
  std::string target;
  if (name == ".git") {
    target = git_pointer_target(*text, directory);
  } else if (name_of(parent_of(directory)) == "worktrees" && *text == "../..\n") {
    target = parent_of(parent_of(directory));
  }
  // git creates the file first and fills it a moment later.
  const bool harmless = text->empty() || (!target.empty() && is_guarded_repository(policy, target));
  return {harmless ? Strings{} : Strings{path}};
}

}  // namespace cordon
