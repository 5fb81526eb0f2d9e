#include "git/discovery.hpp"

#include <sys/stat.h>

#include "git/checkout.hpp"
#include "git/config.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

constexpr int kMaxIncludeDepth = 10;

/// A loop of symlinks leads git nowhere either, and must not stop the session.
std::string link_end(const std::string& path) {
  try {
    return resolve(path).path;
  } catch (const Error&) {
    return path;
  }
}

std::string content_of(const std::string& path) { return read_untrusted(link_end(path), kMaxDocument).value_or(""); }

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

std::string repository_of(const std::string& checkout) {
  if (checkout.empty()) return "";
  const std::string dot_git = join_path(checkout, ".git");
  return file_type(dot_git) == FileType::Directory ? dot_git : repository_behind(checkout);
}

std::string work_tree_of(const std::string& repository) {
  for (const auto& setting : settings_in(repository + "/config")) {
    if (setting.name() == "core.worktree") return link_end(absolute(setting.value, repository, "/"));
  }
  return parent_of(repository);
}

/// Collects rules for what git would run or obey in one checkout.
class SetupReader {
 public:
  SetupReader(std::string home, std::string checkout) : home_(std::move(home)), checkout_(std::move(checkout)) {}

  void read_repository(const std::string& repository) {
    const std::string hooks = repository + "/hooks";
    read_hooks(hooks);
    if (file_type(hooks) == FileType::Symlink) protect(hooks, "git's hooks lead here");
    read_config(repository + "/config");
  }

  void read_config(const std::string& file, int depth = 0) {
    if (depth > kMaxIncludeDepth || !stamps.emplace(file, file_stamp(file)).second) return;
    for (const auto& setting : settings_in(file)) {
      if (setting.value.empty()) continue;
      if (setting.name() == "core.hookspath") {
        const std::string hooks = absolute(setting.value, checkout_, home_);
        protect(hooks, "git's core.hooksPath");
        read_hooks(hooks);
      } else if (setting.name() == "core.fsmonitor" && contains(setting.value, "/")) {
        protect(absolute(setting.value, checkout_, home_), "git's core.fsmonitor");
      } else if (is_one_of(setting.section, {"include", "includeif"}) && setting.key == "path") {
        const std::string included = absolute(setting.value, parent_of(file), home_);
        protect(included, "git's configuration includes it");
        read_config(included, depth + 1);
      }
    }
  }

  std::vector<BuiltinRule> rules;
  std::map<std::string, std::string> stamps;  ///< Each file that was read has one, taken before the reading.

 private:
  /// A hook is often a symlink to a script in the project.
  void read_hooks(const std::string& hooks) {
    stamps.emplace(hooks, file_stamp(hooks));
    for (const auto& name : list_names(hooks)) {
      const std::string hook = join_path(hooks, name);
      if (file_type(hook) == FileType::Symlink) protect(hook, "a git hook leads here");
    }
  }

  // The first rule also guards the symlinks on the way. The second is new whenever one of them is aimed elsewhere.
  void protect(const std::string& path, const std::string& reason) {
    for (const auto& each : {path, link_end(path)}) add_once(rules, {Effect::Protect, each, "protected: " + reason});
  }

  std::string home_;
  std::string checkout_;
};

}  // namespace

GitSetup discover_git(const std::string& root, const std::string& home) {
  GitSetup setup;
  const std::string checkout = checkout_of(root, home);
  SetupReader reader(home, checkout.empty() ? root : checkout);
  for (const auto& global :
       Strings{home + "/.gitconfig", home + "/.config/git/config", "/etc/gitconfig",
               environment_value("XDG_CONFIG_HOME") + "/git/config", environment_value("GIT_CONFIG_GLOBAL")}) {
    if (!global.starts_with('/') || !exists(global)) continue;
    setup.rules.push_back({Effect::Protect, global, "protected: git's configuration can name programs to run"});
    reader.read_config(global);
  }
  if (const std::string repository = repository_of(checkout); !repository.empty()) {
    if (!within(repository, root)) setup.outer_repository = repository;
    reader.read_repository(repository);
  }
  setup.rules.insert(setup.rules.end(), reader.rules.begin(), reader.rules.end());
  return setup;
}

std::vector<BuiltinRule> GitSetupWatch::missing_rules(const std::vector<BuiltinRule>& known,
                                                      const std::set<std::string>& guarded) {
  if (!own_) {
    const std::string checkout = checkout_of(project_, home_);
    own_.emplace(repository_of(checkout), checkout);
  }
  std::set<std::string> wanted;
  if (!own_->first.empty()) wanted.insert(own_->first);
  for (const auto& path : guarded) {
    if ((path.ends_with("/config") || path.ends_with("/hooks")) && is_in_git(path)) wanted.insert(parent_of(path));
  }
  std::erase_if(read_, [&](const auto& each) { return !wanted.contains(each.first); });

  const auto is_unchanged = [](const auto& each) { return file_stamp(each.first) == each.second; };
  std::vector<BuiltinRule> missing;
  for (const auto& repository : wanted) {
    Reading& last = read_[repository];
    if (last.stamps.empty() || !std::all_of(last.stamps.begin(), last.stamps.end(), is_unchanged)) {
      SetupReader reader(home_, repository == own_->first ? own_->second : work_tree_of(repository));
      reader.read_repository(repository);
      last = {std::move(reader.stamps), std::move(reader.rules)};
    }
    std::erase_if(last.unrecorded,
                  [&](const BuiltinRule& rule) { return std::find(known.begin(), known.end(), rule) != known.end(); });
    missing.insert(missing.end(), last.unrecorded.begin(), last.unrecorded.end());
  }
  return missing;
}

}  // namespace cordon
