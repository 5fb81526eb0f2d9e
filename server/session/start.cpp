#include "session/start.hpp"

#include <sys/stat.h>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "policy/git.hpp"
#include "session/settings.hpp"

namespace cordon {
namespace {

constexpr int kMaxIncludeDepth = 10;

std::string content_of(const std::string& path) {
  return read_untrusted(resolve(path).path, kMaxDocument).value_or("");
}

std::vector<GitSetting> settings_in(const std::string& file) {
  return parse_git_config(content_of(file)).value_or(std::vector<GitSetting>{});
}

/// The repository behind a `.git` file. Anyone who could write the checkout could have aimed that file, so the
/// repository has to point back.
std::string repository_behind(const std::string& checkout) {
  const std::string target = git_pointer_target(content_of(checkout + "/.git"), checkout);
  if (target.empty()) return "";
  std::string own = resolve(target).path;
  if (within(own, checkout)) return own;
  const auto from_own = [&](std::string_view path) { return resolve(absolute(trim(path), own, "/")).path; };
  if (name_of(parent_of(own)) == "worktrees" && from_own(content_of(own + "/gitdir")) == checkout + "/.git" &&
      exists(own + "/../../objects")) {
    return parent_of(parent_of(own));
  }
  for (const auto& setting : settings_in(own + "/config")) {
    if (setting.name() == "core.worktree" && from_own(setting.value) == checkout) return own;
  }
  return "";
}

/// A hook is often a symlink to a script in the project.
void protect_linked_hooks(Record& record, const std::string& hooks) {
  for (const auto& name : list_names(hooks)) {
    const std::string hook = join_path(hooks, name);
    if (file_type(hook) == FileType::Symlink)
      record.add_rule({Effect::Protect, hook, "protected: a git hook leads here"});
  }
}

void protect_what_config_names(Record& record, const std::string& file, const std::string& checkout, int depth = 0) {
  for (const auto& setting : settings_in(file)) {
    if (setting.value.empty()) continue;
    if (setting.name() == "core.hookspath") {
      const std::string hooks = absolute(setting.value, checkout, record.home);
      record.add_rule({Effect::Protect, hooks, "protected: git's core.hooksPath"});
      protect_linked_hooks(record, hooks);
    } else if (setting.name() == "core.fsmonitor" && contains(setting.value, "/")) {
      record.add_rule(
          {Effect::Protect, absolute(setting.value, checkout, record.home), "protected: git's core.fsmonitor"});
    } else if (is_one_of(setting.section, {"include", "includeif"}) && setting.key == "path" &&
               depth < kMaxIncludeDepth) {
      const std::string included = absolute(setting.value, parent_of(file), record.home);
      const size_t known = record.rules.size();
      record.add_rule({Effect::Protect, included, "protected: git's configuration includes it"});
      if (record.rules.size() > known) protect_what_config_names(record, included, checkout, depth + 1);
    }
  }
}

}  // namespace

void discover_git(Record& record, const std::string& root) {
  const std::string checkout = checkout_of(root, record.home);
  for (const auto& global :
       Strings{record.home + "/.gitconfig", record.home + "/.config/git/config", "/etc/gitconfig",
               environment_value("XDG_CONFIG_HOME") + "/git/config", environment_value("GIT_CONFIG_GLOBAL")}) {
    if (!global.starts_with('/') || !exists(global)) continue;
    record.add_rule({Effect::Protect, global, "protected: git's configuration can name programs to run"});
    protect_what_config_names(record, global, checkout.empty() ? root : checkout);
  }
  if (checkout.empty()) return;
  const std::string dot_git = join_path(checkout, ".git");
  const std::string repository = file_type(dot_git) == FileType::Directory ? dot_git : repository_behind(checkout);
  if (repository.empty()) return;
  if (!within(repository, root)) add_once(record.git_directories, repository);
  protect_linked_hooks(record, repository + "/hooks");
  protect_what_config_names(record, repository + "/config", checkout);
}

void note_network_settings(Record& record) {
  const Strings wanted = split(
      "https_proxy http_proxy all_proxy no_proxy npm_config_registry npm_config_userconfig pip_*index_url "
      "pip_config_file "
      "uv_*index uv_*index_url cargo_home cargo_registries_*_index goproxy conda_channel* "
      "ssl_cert_file ssl_cert_dir node_extra_ca_certs ssh_auth_sock dbus_session_bus_address xdg_*_home "
      "xdg_runtime_dir "
      "gh_config_dir",
      ' ');
  record.user_environment.clear();
  for (const auto& entry : current_environment()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (std::any_of(wanted.begin(), wanted.end(),
                    [&](const auto& pattern) { return wildcard_match(pattern, lower(name)); })) {
      record.user_environment[name] = environment_value(name.c_str());
    }
  }
  record.registries_known = false;
}

std::string checkout_of(const std::string& directory, const std::string& home) {
  for (std::string at = directory; at == directory || !within(home, at); at = parent_of(at)) {
    // Anyone can make a /tmp/.git, and git ignores a repository of another user.
    struct stat info {};
    if (lstat(join_path(at, ".git").c_str(), &info) == 0 && info.st_uid == geteuid()) return at;
    if (at == "/") break;
  }
  return "";
}

void lock_installation(Record& record) {
  const std::string directory = parent_of(sibling_program("cordon"));
  constexpr std::string_view kInPlugin = "/share/cordon/claude-code/libexec";
  Strings paths{directory + "/cordon", directory + "/cordon-hook"};
  const std::string prefix =
      directory.ends_with(kInPlugin) ? directory.substr(0, directory.size() - kInPlugin.size()) : parent_of(directory);
  if (exists(prefix + "/share/cordon")) {
    paths.insert(paths.end(), {prefix + "/bin/cordon", prefix + "/bin/cordon-hook", prefix + "/share/cordon"});
  }
  for (const auto& path : paths) record.add_rule({Effect::Protect, path, "Cordon's own programs", "", true});
}

Record new_record(const Locations& places, const std::string& project, const std::string& profile) {
  Record record;
  record.project = resolve(project).path;
  if (!project.starts_with('/') || file_type(record.project) != FileType::Directory) {
    fail("the project {} is not a directory", inert(project));
  }
  record.home = places.home;
  record.config = places.config;
  record.profile = profile.empty() ? starting_profile(places.config) : profile;
  if (contains(record.profile, "/") || record.profile.ends_with(".json")) {
    record.profile = resolve(absolute(record.profile, current_directory(), places.home)).path;
  }
  record.search_path = split(environment_value("PATH"), ':');
  lock_installation(record);
  discover_git(record, record.project);
  note_network_settings(record);
  return record;
}

}  // namespace cordon
