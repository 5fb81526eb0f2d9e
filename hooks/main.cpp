// cordon-hook: everything that runs once for each call. It is linked statically and parses its own arguments,
// because loading libraries would cost more than all the rest of a call.

#include <algorithm>

#include "containers/parts.hpp"
#include "hooks/agents.hpp"
#include "hooks/claude_code/shell.hpp"
#include "hooks/commands/commands.hpp"
#include "hooks/event.hpp"
#include "hooks/pipeline.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/call.hpp"
#include "sandbox/confined_file.hpp"
#include "sandbox/seatbelt/inside.hpp"
#include "session/locations.hpp"

namespace cordon {
namespace {

/// Less than any host waits by default.
constexpr int64_t kUsualSeconds = 50;

int dispatch(Strings arguments) {
  const bool managed = arguments.size() > 1 && arguments[1] == "--managed" && find_agent(arguments[0]) != nullptr;
  if (managed) arguments.erase(arguments.begin() + 1);
  const Attachment attachment = managed ? Attachment::Managed : Attachment::User;
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  const Strings words(arguments.begin(), dashes);
  const Strings command(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  const std::string mode = words.empty() ? "" : words[0];

  const Agent* agent = find_agent(mode);
  if (agent != nullptr && (arguments.size() == 1 || (arguments.size() == 3 && arguments[1] == "--seconds"))) {
    const int64_t seconds = std::clamp<int64_t>(parse_number(arguments.back()).value_or(kUsualSeconds), 1, 3600);
    return answer_event([agent, attachment, parent = getppid()](
                            const Json& event) { return answer_hook(*agent, event, parent, attachment); },
                        agent->traits().blocks_on_failure ? 0 : static_cast<int>(seconds));
  }
  if (mode == "exec" && words.size() == 3 && words[1] == "--session" && !command.empty()) {
    return run_call({Locations::from_environment().state, words[2]}, {command});
  }
  if (mode == "--version") return write_all(STDOUT_FILENO, "cordon-hook " CORDON_VERSION "\n") ? 0 : 1;

  // The rest are started by Cordon itself.
  if (mode == "shell" && words.size() >= 2 && find_agent(words[1]) != nullptr)
    return find_agent(words[1])->run_shell({words.begin() + 2, words.end()}, command);
  if (mode == "claude-code-module") {
    return answer_events([parent = getppid()](const Json& event) {
      return answer_hook(claude_code::agent(), event, parent, Attachment::User);
    });
  }
  if (mode == "claude-code-shell") return claude_code::agent().run_shell({words.begin() + 1, words.end()}, command);
  if (mode == "claude-code-script" && words.size() == 2)
    return write_all(STDOUT_FILENO, claude_code::carried_script(static_cast<pid_t>(parse_number(words[1]).value_or(0))))
               ? 0
               : 1;
  if (mode == "file" && arguments.size() == 6)
    return start_file_helper({arguments[1], arguments[2]}, arguments[3], arguments[4], arguments[5]);
  if (mode == "file-inside" && arguments.size() == 3) return run_file_helper(arguments[1], arguments[2]);
  if (mode == "command" && words.size() >= 2)
    return run_session_command(words[1], {arguments.begin() + 2, arguments.end()});
  if (mode == "engine" && words.size() >= 2) return run_engine_part(words[1], {arguments.begin() + 2, arguments.end()});
  if (mode == "inside" && words.size() >= 2 && !command.empty()) run_inside({words.begin() + 1, words.end()}, command);
  reject("usage: cordon-hook {}\n               cordon-hook exec --session ID -- COMMAND...", join(agent_names(), "|"));
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) {
  return cordon::exit_status_of([&] { return cordon::dispatch({argv + 1, argv + argc}); });
}
