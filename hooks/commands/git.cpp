// A repository's configuration and hooks are read-only, and no mount can put the session's own in their place.
//
// So a git command that may write configuration runs on a "detour": a directory of symlinks to all that the repository
// shares, with a copy of its configuration. The supervisor then takes over the change. A program that looks for the
// hooks in order to install some is shown the session's own.

#include <fcntl.h>

#include <csignal>
#include <cstdlib>

#include "git/config.hpp"
#include "hooks/commands/commands.hpp"
#include "hooks/commands/own_hooks.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

constexpr const char* kParameters = "GIT_CONFIG_PARAMETERS";

class GitCommand {
 public:
  explicit GitCommand(const SessionCommand& command) : command_(command) {
    const Strings& words = command.arguments;
    auto word = words.begin();
    for (; word != words.end() && word->starts_with('-'); ++word) {
      const bool has_value =
          is_one_of(*word, {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"});
      if (has_value && word + 1 != words.end()) ++word;
    }
    options_.assign(words.begin(), word);
    if (word == words.end()) return;
    verb_ = *word;
    rest_.assign(word + 1, words.end());
  }

  int run() {
    const bool may_have_own =
        !environment_value("CORDON_OWN_GIT").empty() && environment_value("GIT_COMMON_DIR").empty();
    const std::string commands = command_.paths.commands();
    if (environment_value("GIT_EXEC_PATH") == commands) unsetenv("GIT_EXEC_PATH");
    // A new work tree would point at a detour for good. Its branch is made by another git, which this leads here.
    if (may_have_own && verb_ == "worktree") setenv("GIT_EXEC_PATH", commands.c_str(), 0);
    const bool concerned =
        asks_for_hooks() || may_write_config() || (verb_ != "rev-parse" && OwnHooks::any(command_.paths));
    if (!may_have_own || verb_.empty() || !concerned || !locate()) command_.become_real(command_.arguments);
    const OwnHooks own(command_.paths, repository_);
    const bool hooks_are_fixed = hooks_ == repository_ + "/hooks" && is_refused(hooks_);
    if (verb_ == "rev-parse") return hooks_are_fixed ? show_own_hooks(own) : run_real();
    if (verb_ == "config" && has("core.hookspath")) {
      replace_file(asked_marker(), "");
      if (rest_.back().ends_with("husky/_") && is_refused(parent_of(resolved(rest_.back()))))
        return stand_in_for_husky(own, hooks_are_fixed);
    }
    if (hooks_are_fixed && own.exist() && verb_ != "config") {
      own.follow_real();
      use_hooks(hooks_ = own.directory(), parent_of(own.directory()) + "/settings");
    }
    if (may_write_config() && is_refused(repository_ + "/config") && !is_refused(repository_)) return take_detour();
    command_.become_real(command_.arguments);
  }

 private:
  bool has(std::string_view word) const {
    return std::any_of(rest_.begin(), rest_.end(), [&](const std::string& each) { return lower(each) == word; });
  }

  static bool is_refused(const std::string& path) { return access(path.c_str(), W_OK) != 0 && errno == EPERM; }

  static std::string resolved(const std::string& path) {
    return resolve(absolute(path, current_directory(), "/")).path;
  }

  bool may_write_config() const {
    const auto is_operand = [](const std::string& word) {
      return !word.starts_with('-') || contains(word, "upstream");
    };
    if (is_one_of(verb_, {"branch", "remote"})) return std::any_of(rest_.begin(), rest_.end(), is_operand);
    if (is_one_of(verb_, {"fetch", "pull"})) return has("--set-upstream");
    if (verb_ == "lfs") return has("install") || has("uninstall");
    return is_one_of(verb_, {"config", "push", "checkout", "switch", "submodule"});
  }

  /// A program that has asked whether the hooks are elsewhere, and then for the repository, is after the hooks.
  std::string asked_marker() const { return fmt::format("{}/tmp/.cordon-asked-{}", command_.paths.temp, getppid()); }

  bool asks_for_hooks() const {
    return verb_ == "rev-parse" &&
           ((has("--git-path") && has("hooks")) || (has("--git-common-dir") && unlink(asked_marker().c_str()) == 0));
  }

  Output ask_real(const Strings& arguments) const {
    Command ask{{command_.real_program()}, current_environment(), "."};
    for (const Strings* words : {&options_, &arguments})
      ask.arguments.insert(ask.arguments.end(), words->begin(), words->end());
    return capture(ask);
  }

  bool locate() {
    const Output answer = ask_real({"rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "hooks"});
    const Strings lines = split(answer.text, '\n');
    if (answer.status != 0 || lines.size() != 2 || !lines[0].starts_with('/')) return false;
    repository_ = resolved(lines[0]);
    hooks_ = resolved(lines[1]);
    return true;
  }

  int show_own_hooks(const OwnHooks& own) const {
    Strings arguments = rest_;
    arguments.insert(arguments.begin(), verb_);
    const Output answer = ask_real(arguments);
    own.follow_real();
    std::string text;
    for (const auto& line : split(answer.text, '\n')) {
      const std::string path = answer.status == 0 ? resolved(line) : "";
      const bool is_repository = path == repository_ && !has("--git-path");
      text += (path == hooks_ ? own.directory() : is_repository ? parent_of(own.directory()) : line) + "\n";
    }
    write_all(answer.status == 0 ? STDOUT_FILENO : STDERR_FILENO, text);
    return answer.status;
  }

  /// husky goes on to write into its directory, and fails there. If git fails first, it prints that and succeeds.
  int stand_in_for_husky(const OwnHooks& own, bool hooks_are_fixed) const {
    if (hooks_are_fixed) own.install_husky(parent_of(resolved(rest_.back())));
    complain(hooks_are_fixed ? "husky's hooks run in this session. To install them outside it, the user runs husky"
                             : "husky's directory is read-only here, so the hooks stay as they are");
    return 1;
  }

  /// The setting holds only in this repository, because git hands it on to whatever it starts.
  void use_hooks(const std::string& directory, const std::string& file) const {
    replace_file(file + ".hooks", format_git_config({{"core", std::nullopt, "hookspath", directory}}));
    replace_file(file, format_git_config(include_in_repository(repository_, file + ".hooks")));
    set_parameters(environment_value(kParameters) + " " + git_include_parameter(file));
  }

  static void set_parameters(const std::string& text) { setenv(kParameters, std::string(trim(text)).c_str(), 1); }

  int run_real() const {
    const pid_t child = check(fork(), "cannot start git");
    if (child == 0) _exit(exit_status_of([&]() -> int { command_.become_real(command_.arguments); }));
    // A Ctrl-C reaches git too, and what it has changed so far has to be handed over.
    for (const int number : {SIGINT, SIGQUIT, SIGPIPE}) signal(number, SIG_IGN);
    return wait_for(child);
  }

  int take_detour() const {
    const std::string detour = make_unique_directory(command_.paths.temp + "/tmp/.cordon-detour-");
    const std::string config = repository_ + "/config";
    const std::string before =
        read_file(command_.paths.own_git_config(config)).value_or(read_file(config).value_or(""));
    const Strings shared = list_names(repository_);
    lay_detour(detour, shared, before);
    const int status = run_real();
    const std::string after = read_file(detour + "/config").value_or(before);
    bring_back(detour, shared);
    remove_tree(detour);
    if (after == before || command_.ask(ChangeGitConfig{config, before, after})) return status;
    complain(fmt::format("git's change to {} was not saved: the profile protects that file", escape_controls(config)));
    return 1;
  }

  /// git may have begun something that the repository did not have yet, or replaced a symlink, as it does for HEAD.
  void bring_back(const std::string& detour, const Strings& shared) const {
    for (const auto& name : list_names(detour)) {
      const std::string made = join_path(detour, name);
      const std::string real = join_path(repository_, name);
      if (file_type(made) == FileType::Symlink || name.starts_with("config") || name.starts_with('.') ||
          name.ends_with(".lock"))
        continue;
      // It may be on another volume.
      const Output moved = capture({{"/bin/mv", "-f", made, real + ".cordon"}, {}});
      // If a new name has been taken meanwhile, that was the user's git.
      const auto put_in_place = [&, beside = real + ".cordon"] {
        return std::count(shared.begin(), shared.end(), name) > 0
                   ? rename(beside.c_str(), real.c_str())
                   : rename_at(AT_FDCWD, beside, AT_FDCWD, real, RenameMode::IfFree);
      };
      if (moved.status != 0 || put_in_place() != 0)
        fail("git's new {} could not be put into {}, and is in {}", escape_controls(name), escape_controls(repository_),
             moved.status != 0 ? detour : "a file beside it that ends in .cordon");
    }
  }

  void lay_detour(const std::string& detour, const Strings& shared, const std::string& config) const {
    for (const auto& name : shared) {
      if (!name.starts_with("config"))
        check(symlink(join_path(repository_, name).c_str(), join_path(detour, name).c_str()), "cannot write in {}",
              detour);
    }
    replace_file(detour + "/config", config);
    auto includes = parse_git_config(config).value_or(std::vector<GitSetting>{});
    std::erase_if(includes, [&](GitSetting& setting) { return !make_include_absolute(setting, repository_); });
    replace_file(detour + "/.includes", format_git_config(includes));
    // A hook may run git in another repository, so it must not inherit the detour.
    const std::string parameters = environment_value(kParameters);
    make_directories(detour + "/.hooks");
    for (const auto& name : verb_ == "config" ? Strings{} : list_names(hooks_)) {
      const std::string hook = join_path(hooks_, name);
      if (access(hook.c_str(), X_OK) != 0 || name.ends_with(".sample")) continue;
      replace_file(fmt::format("{}/.hooks/{}", detour, name),
                   fmt::format("#!/bin/sh\nunset GIT_COMMON_DIR\n{}={} exec {} \"$@\"\n", kParameters,
                               shell_quote(parameters), shell_quote(hook)),
                   0700);
    }
    // The copy has the session's own settings already.
    std::string without_own = parameters;
    replace_all(without_own, git_include_parameter(command_.paths.own_git_settings()), "");
    // Maintenance would go on in the background, after the detour has gone.
    set_parameters(without_own + (verb_ == "config" ? " " : " 'maintenance.auto=false' ") +
                   git_include_parameter(detour + "/.includes"));
    if (!is_one_of(verb_, {"config", "lfs"})) use_hooks(detour + "/.hooks", detour + "/.settings");
    setenv("GIT_COMMON_DIR", detour.c_str(), 1);
  }

  const SessionCommand& command_;
  Strings options_;
  std::string verb_;
  Strings rest_;
  std::string repository_;
  std::string hooks_;
};

}  // namespace

int run_git(const SessionCommand& command) { return GitCommand(command).run(); }

}  // namespace cordon
