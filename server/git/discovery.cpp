#include "git/discovery.hpp"

#include <unistd.h>

#include "git/checkout.hpp"
#include "git/config.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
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

/// What can be made of a file that does not parse as a whole.
std::vector<GitSetting> settings_line_by_line(const std::string& text) {
  std::vector<GitSetting> settings;
  for (const auto& line : split(text, '\n')) {
    if (auto parsed = parse_git_config("[core]\n" + line))
      settings.insert(settings.end(), parsed->begin(), parsed->end());
  }
  return settings;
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

  void read_global(const Strings& files) {
    for (const auto& file : files) {
      if (exists(file))
        add_once(rules, {Effect::Protect, file, "protected: git's configuration can name programs to run"});
      read_config(file);
    }
    // Any directory can become a repository, which a plain `git status` above it then enters. A name without a dot is
    // too often that of ordinary code.
    for (const auto& hooks : hooks_paths_) {
      if (hooks.starts_with('.') && hooks == normalize("/" + hooks).substr(1) && !within(hooks, ".git"))
        add_once(rules, {Effect::Protect, checkout_, "protected: git's core.hooksPath", "**/" + hooks});
    }
  }

  void read_repository(const std::string& repository) {
    const std::string hooks = repository + "/hooks";
    read_hooks(hooks);
    if (file_type(hooks) == FileType::Symlink) protect(hooks, "git's hooks lead here");
    read_config(repository + "/config");
    read_config(own_git_directory(checkout_) + "/config.worktree");
  }

  std::vector<BuiltinRule> rules;
  Variables stamps;        ///< Each file that was read has one, taken before the reading.
  std::string unparsable;  ///< The first file that git would read and Cordon cannot.

 private:
  void read_config(const std::string& file, int depth = 0) {
    if (depth > kMaxIncludeDepth || !stamps.emplace(file, file_stamp(file)).second) return;
    const std::string end = link_end(file);
    const auto is_readable = [&] { return access(end.c_str(), R_OK) == 0; };
    if (file_type(end) != FileType::File || !with_owner_access(parent_of(end), is_readable)) return;
    const auto text = read_untrusted(end, kMaxDocument);
    const auto settings = text ? parse_git_config(*text) : std::nullopt;
    if (!settings && unparsable.empty()) unparsable = file;
    for (const GitSetting& setting : settings ? *settings : settings_line_by_line(text.value_or(""))) {
      if (setting.value.empty()) continue;
      if (setting.name() == "core.hookspath") {
        const std::string hooks = absolute(setting.value, checkout_, home_);
        protect(hooks, "git's core.hooksPath");
        read_hooks(hooks);
        hooks_paths_.push_back(setting.value.substr(0, setting.value.find_last_not_of('/') + 1));
      } else if (setting.includes_a_file()) {
        const std::string included = absolute(setting.value, parent_of(file), home_);
        protect(included, "git's configuration includes it");
        read_config(included, depth + 1);
      } else if (!names_no_file(setting)) {
        const std::string key = escape_controls(setting.general_name());
        for (const NamedFile& named : files_named_in(setting.value, checkout_, home_)) {
          if (setting.section != "alias" || !is_document(named.path)) protect(named.path, "git's " + key + " names it");
        }
      }
    }
  }

  /// A branch or a remote may have the name of a file, and the agent can set these.
  static bool names_no_file(const GitSetting& setting) {
    return is_one_of(setting.section, {"branch", "author", "committer"}) ||
           (setting.section == "alias" && !contains(setting.value, "!")) ||
           is_one_of(setting.key,
                     {"name", "email", "url", "pushurl", "fetch", "push", "branch", "defaultbranch", "active"});
  }

  /// An alias often looks at one, as at package.json.
  static bool is_document(const std::string& path) {
    return path.ends_with(".md") || path.ends_with(".txt") || path.ends_with(".json");
  }

  /// A hook is often a symlink to a script in the project.
  void read_hooks(const std::string& hooks) {
    stamps.emplace(hooks, file_stamp(hooks));
    for (const auto& hook : list_directory(open_directory(link_end(hooks)).get())) {
      if (hook.type == FileType::Symlink) protect(join_path(hooks, hook.name), "a git hook leads here");
    }
  }

  // The first rule also guards the symlinks on the way. The second is new whenever one of them is aimed elsewhere.
  void protect(const std::string& path, const std::string& reason) {
    for (const auto& each : {path, link_end(path)}) add_once(rules, {Effect::Protect, each, "protected: " + reason});
  }

  std::string home_;
  std::string checkout_;
  Strings hooks_paths_;
};

}  // namespace

Strings global_git_configs(const std::string& home, const std::vector<Alias>& moves) {
  Strings files{home + "/.gitconfig", home + "/.config/git/config", "/etc/gitconfig", "/opt/homebrew/etc/gitconfig"};
  for (const auto& usual : Strings(files)) {
    for (const auto& moved : moved_paths(moves, usual)) add_once(files, moved);
  }
  return files;
}

GitSetup discover_git(const std::string& root, const std::string& home, const Strings& global_configs) {
  GitSetup setup;
  const std::string checkout = checkout_of(root, home);
  SetupReader reader(home, checkout.empty() ? root : checkout);
  reader.read_global(global_configs);
  if (const std::string repository = repository_of(checkout); !repository.empty()) {
    if (!within(repository, root)) setup.outer_repository = repository;
    reader.read_repository(repository);
  }
  setup.rules = std::move(reader.rules);
  return setup;
}

std::set<GitSetupWatch::Pair> GitSetupWatch::wanted(const std::set<std::string>& guarded,
                                                    const std::set<std::string>& checkouts) {
  if (!own_) {
    const std::string checkout = checkout_of(project_, home_);
    own_.emplace(checkout.empty() ? project_ + "/.git" : repository_of(checkout),
                 checkout.empty() ? project_ : checkout);
  }
  std::set<std::string> repositories;
  for (const auto& path : guarded) {
    if ((path.ends_with("/config") || path.ends_with("/hooks")) && is_in_git(path))
      repositories.insert(parent_of(path));
  }
  if (repositories == repositories_ && checkouts == checkouts_ && !wanted_.empty()) return wanted_;
  wanted_ = {*own_};
  for (const auto& repository : repositories) {
    if (repository != own_->first) wanted_.emplace(repository, work_tree_of(repository));
  }
  for (const auto& checkout : checkouts) {
    if (exists(checkout + "/.git")) wanted_.emplace(common_git_directory(own_git_directory(checkout)), checkout);
  }
  repositories_ = std::move(repositories);
  checkouts_ = checkouts;
  return wanted_;
}

std::vector<BuiltinRule> GitSetupWatch::missing_rules(const std::vector<BuiltinRule>& known,
                                                      const std::set<std::string>& guarded,
                                                      const std::set<std::string>& checkouts) {
  if (lookout_.is_quiet() && guarded == guarded_ && checkouts == checkouts_) return {};
  const std::set<Pair> pairs = wanted(guarded, checkouts);
  std::erase_if(read_, [&](const auto& each) { return !pairs.contains(each.first); });
  guarded_ = guarded;
  Strings files;
  for (const auto& [pair, reading] : read_) {
    for (const auto& each : reading.stamps) files.push_back(each.first);
  }
  lookout_.watch(files);

  Variables stamps;
  const auto is_unchanged = [&](const auto& each) {
    const auto [stamp, is_new] = stamps.try_emplace(each.first);
    if (is_new) stamp->second = file_stamp(each.first);
    return stamp->second == each.second;
  };
  std::vector<BuiltinRule> missing;
  for (const Pair& pair : pairs) {
    Reading& last = read_[pair];
    if (last.stamps.empty() || !std::all_of(last.stamps.begin(), last.stamps.end(), is_unchanged)) {
      // It may name files that are not watched yet.
      lookout_.forget();
      SetupReader reader(home_, pair.second);
      reader.read_global(global_configs_);
      if (!pair.first.empty()) reader.read_repository(pair.first);
      // Another repository may be a test's broken fixture, or the agent's own.
      if (!reader.unparsable.empty() && pair == own_) {
        fail(
            "{} is not git configuration that Cordon can parse, so it cannot tell which files git would run. Repair "
            "it; `git config --list --file` with that file names the line",
            escape_controls(abbreviate(reader.unparsable, home_)));
      }
      last = {std::move(reader.stamps), std::move(reader.rules)};
    }
    std::erase_if(last.unrecorded,
                  [&](const BuiltinRule& rule) { return std::find(known.begin(), known.end(), rule) != known.end(); });
    missing.insert(missing.end(), last.unrecorded.begin(), last.unrecorded.end());
  }
  if (!missing.empty()) lookout_.forget();
  return missing;
}

}  // namespace cordon
