#include "hooks/claude_code/shell.hpp"

#include <fcntl.h>

#include <climits>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/call.hpp"
#include "session/binding.hpp"

namespace cordon::claude_code {
namespace {

constexpr std::string_view kSavesDirectory = " && pwd -P >| ";

/// The model's command, which the client has put after "eval" as one quoted word.
std::string command_in(const std::string& script) {
  constexpr std::string_view kEval = " && eval ";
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

}  // namespace

std::string wrapper_line(const std::string& state, const std::string& conversation) {
  // No inherited variable can be this shell's own process id.
  return fmt::format(
      R"(case ${{cordon_shell-}} in $$) ;; *) exec {} -- "${{BASH_VERSION:+$BASH}}${{ZSH_VERSION:+$ZSH_ARGZERO}}" )"
      R"("${{BASH_EXECUTION_STRING-}}${{ZSH_EXECUTION_STRING-}}"; exit 125 ;; esac)",
      shell_join({sibling_program("cordon-hook"), "claude-code-shell", state, conversation}));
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

int run_script(const std::string& state, const std::string& conversation, const std::string& shell,
               const std::string& script) {
  if (shell.empty() || script.empty())
    fail("the command was not run: only bash and zsh can be confined; set CLAUDE_CODE_SHELL to one of them");
  const auto bound = load_conversation(state, conversation);
  if (!bound || bound->session.empty())
    fail("the command was not run: this conversation has no sandbox; /cordon:status says why");

  const std::string host_file = directory_file_in(script);
  const std::string name = "/.cordon-cwd-" + random_hex(6);
  std::string saved;
  std::string project;
  const auto make_command = [&](const CallContext& context) {
    std::string inside = "cordon_shell=$$; ";
    if (!context.shell_prelude.empty()) inside += ". " + shell_quote(context.shell_prelude) + "; ";
    inside += host_file.empty() ? script
                                : script.substr(0, script.rfind(kSavesDirectory) + kSavesDirectory.size()) +
                                      shell_quote(context.temp_inside + name);
    saved = context.temp_outside + name;
    project = context.project;
    return Strings{shell, "-c", inside};
  };
  const int status = run_call({state, bound->session}, {.label = command_in(script), .make_command = make_command});
  if (host_file.empty()) return status;

  auto directory = read_untrusted(saved, PATH_MAX);
  remove_tree(saved);
  // If the working directory has gone out of reach, not even `cd` could run there.
  if (!directory && status == kExitNotConfined) directory = project + "\n";
  if (directory)
    write_all(Fd(open(host_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)).get(),
              *directory);
  return status;
}

}  // namespace cordon::claude_code
