#include "hooks/claude_code/shell.hpp"

#include <fcntl.h>

#include <climits>

#include "hooks/shell_start.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "sandbox/call.hpp"
#include "session/binding.hpp"

namespace cordon::claude_code {
namespace {

constexpr std::string_view kEval = " && eval ";
/// The client passes a script that mentions pkill or pgrep in this variable, so that those do not match their own
/// shell. The shell has unset it by the time that it reaches Cordon's line, but the kernel still has the first
/// environment.
constexpr const char* kCarrier = "__CLAUDE_CC_COMMAND_TEXT";
constexpr std::string_view kCarrierStart = "\\eval ";
constexpr std::string_view kSavesDirectory = " && pwd -P >| ";

/// The model's command, which the client has put after "eval" as one quoted word.
std::string command_in(const std::string& script) {
  const size_t start = script.find(kEval);
  const auto words = start == kNone ? std::nullopt : shell_split(std::string_view(script).substr(start + kEval.size()));
  return words && !words->empty() ? words->front() : script;
}

/// The script ends by writing its last directory to a file, from which the client learns of a `cd`.
std::string directory_file_in(const std::string& script) {
  const size_t start = script.rfind(kSavesDirectory);
  const auto words =
      start == kNone ? std::nullopt : shell_split(std::string_view(script).substr(start + kSavesDirectory.size()));
  const bool fits =
      words && words->size() == 1 && name_of(words->front()).starts_with("claude-") && words->front().ends_with("-cwd");
  return fits ? words->front() : "";
}

bool only_sets_variables(const std::string& script) {
  const Strings lines = split(script, '\n');
  return std::all_of(lines.begin(), lines.end(), [](const std::string& line) {
    if (trim(line).starts_with('#')) return true;
    auto words = contains(line, "$(") || line.find_first_of("`;&|<>(") != kNone ? std::nullopt : shell_split(line);
    if (words && !words->empty() && words->front() == "export") words->erase(words->begin());
    return words && std::all_of(words->begin(), words->end(), [](const std::string& word) {
             return contains(word, "=") && word.find('=') < word.find_first_of("/$") && !word.starts_with("DYLD_") &&
                    !word.starts_with("LD_");
           });
  });
}

/// The client starts its hooks where the last command ended. If one has a relative path, the agent would choose what
/// runs by choosing the directory, so the client is told that it has not changed.
std::string directory_for_client(const std::string& reached, const CallContext& context) {
  if (context.relative_path.empty() || reached == context.project) return reached;
  const std::string start = current_directory();
  std::string kept = exists(start + "/.git") ? start : context.project;
  if (reached == kept) return kept;
  complain(
      fmt::format("the next command starts in {} again, because Claude Code looks for {} from its current directory. "
                  "Put the `cd` into each command, or ask the user to name that path with $CLAUDE_PROJECT_DIR",
                  escape_controls(kept), escape_controls(context.relative_path)));
  return kept;
}

}  // namespace

std::string wrapper_line(const std::string& state, const std::string& conversation) {
  // No inherited variable can be this shell's own process id.
  return fmt::format(
      R"-(case ${{cordon_shell-}} in $$) ;; *) case {0} in '{1}'*) export {2}="$({3} claude-code-script $$)" ;; esac; )-"
      R"(exec {3} {4} -- "${{BASH_VERSION:+$BASH}}${{ZSH_VERSION:+$ZSH_ARGZERO}}" "{0}"; exit 125 ;; esac)",
      "${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-}", kCarrierStart, kCarrier,
      shell_quote(sibling_program("cordon-hook")), shell_join({"claude-code-shell", state, conversation}));
}

std::string carried_script(pid_t shell) {
  const std::string start = std::string(kCarrier) + "=";
  for (const auto& entry : process_environment(shell)) {
    if (entry.starts_with(start)) return entry.substr(start.size());
  }
  return "";
}

void arm(const std::string& env_file, const std::string& line) {
  // The client reads setup-hook-0.sh first. Another hook's line may well source a file that the agent can write.
  for (const auto& file : {env_file, join_path(parent_of(env_file), "setup-hook-0.sh")}) {
    const std::string content = read_file(file).value_or("");
    if (content.starts_with(line)) continue;
    make_directories(parent_of(file));
    replace_file(file, line + "\n" + content);
  }
}

Variables loaded_before_line(const std::string& conversation, const std::string& directory, const std::string& home) {
  const std::string chosen = environment_value("CLAUDE_CODE_SHELL");
  Variables loaded =
      loaded_before_wrapper(chosen.empty() ? environment_value("SHELL") : chosen, ShellKind::Plain, directory, home);
  for (const NamedFile& named : files_named_in(environment_value("CLAUDE_CODE_SHELL_PREFIX"), directory, home))
    loaded[named.path] = "CLAUDE_CODE_SHELL_PREFIX";
  // A hook at the session's start gets the conversation's own file in this variable.
  const std::string typed = environment_value("CLAUDE_ENV_FILE");
  if (typed.empty() || contains(typed, "/session-env/" + conversation + "/")) return loaded;
  const std::string file = normalize(absolute(typed, directory, home));
  loaded[file] = "CLAUDE_ENV_FILE";
  if (only_sets_variables(read_file(file).value_or(""))) return loaded;
  fail(
      "refused this call: Claude Code runs {0}, which your CLAUDE_ENV_FILE names, before each command and outside the "
      "sandbox. To run it inside, unset that variable, add a SessionStart hook with the command "
      "`cat {0} >> \"$CLAUDE_ENV_FILE\"`, and restart",
      escape_controls(shell_quote(file)));
}

int run_script(const std::string& state, const std::string& conversation, const std::string& shell,
               const std::string& given_script) {
  const bool is_carried = given_script.starts_with(kCarrierStart);
  const std::string script = is_carried ? environment_value(kCarrier) : given_script;
  unsetenv(kCarrier);
  if (is_carried && script.empty())
    fail(
        "the command was not run: Claude Code keeps a command that names pkill or pgrep out of Cordon's sight on this "
        "system. Spell them p''kill and p''grep");
  if (shell.empty() || script.empty())
    fail("the command was not run: only bash and zsh can be confined; set CLAUDE_CODE_SHELL to one of them");
  if (environment_value("SANDBOX_RUNTIME") == "1")
    fail(
        "the command was not run: Cordon cannot start inside Claude Code's own sandbox.\n"
        "        the user can switch that off with /sandbox; `cordon setup claude-code` offers to carry its settings "
        "over");
  const auto bound = load_conversation(state, conversation);
  if (!bound || bound->session.empty())
    fail("the command was not run: this conversation has no sandbox; /cordon:status says why");

  const std::string host_file = directory_file_in(script);
  const std::string name = "/.cordon-cwd-" + random_hex(6);
  std::string saved;
  CallContext given;
  const auto make_command = [&](const CallContext& context) {
    std::string inside = host_file.empty() ? script
                                           : script.substr(0, script.rfind(kSavesDirectory) + kSavesDirectory.size()) +
                                                 shell_quote(context.temp_inside + name);
    // It comes after the client's snapshot of the shell, which sets PATH anew.
    if (const size_t command = inside.find(kEval); command != kNone && !context.shell_prelude.empty())
      inside.insert(command, " && { . " + shell_quote(context.shell_prelude) + "; true; }");
    inside.insert(0, "cordon_shell=$$; ");
    saved = context.temp_outside + name;
    given = context;
    if (is_carried) return Strings{"/usr/bin/env", fmt::format("{}={}", kCarrier, inside), shell, "-c", given_script};
    return Strings{shell, "-c", inside};
  };
  const int status = run_call({state, bound->session},
                              {.label = command_in(script), .make_command = make_command, .from_agents_shell = true});
  if (host_file.empty()) return status;

  auto directory = read_untrusted(saved, PATH_MAX);
  remove_tree(saved);
  // If the working directory has gone out of reach, not even `cd` could run there.
  if (!directory && status == kExitNotConfined) directory = given.project + "\n";
  if (directory)
    directory = directory_for_client(given.outside(directory->substr(0, directory->size() - 1)), given) + "\n";
  if (directory)
    write_all(Fd(open(host_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)).get(),
              *directory);
  return status;
}

}  // namespace cordon::claude_code
