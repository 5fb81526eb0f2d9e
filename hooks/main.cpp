// cordon-hook: everything that runs once for each call. It is linked statically and parses its own arguments,
// because loading libraries would cost more than all the rest of a call.

#include <algorithm>

#include "hooks/claude_code/events.hpp"
#include "hooks/claude_code/shell.hpp"
#include "hooks/event.hpp"
#include "hooks/kill.hpp"
#include "hooks/others/events.hpp"
#include "hooks/others/visit.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/call.hpp"
#include "sandbox/confined_file.hpp"
#include "sandbox/launch.hpp"
#include "session/locations.hpp"

namespace cordon {
namespace {

/// Less than any host waits by default.
constexpr int64_t kUsualSeconds = 50;

int dispatch(const Strings& arguments) {
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  const Strings words(arguments.begin(), dashes);
  const Strings command(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  const std::string mode = words.empty() ? "" : words[0];

  if (mode == "claude-code" && arguments.size() == 1) return answer_event(claude_code::answer);
  const Host* host = find_host(mode);
  if (host != nullptr && (arguments.size() == 1 || (arguments.size() == 3 && arguments[1] == "--seconds"))) {
    const int64_t seconds = parse_number(arguments.back()).value_or(kUsualSeconds);
    return answer_event([host, parent = getppid()](const Json& event) { return others::answer(*host, event, parent); },
                        static_cast<int>(std::clamp<int64_t>(seconds, 1, 3600)));
  }
  if (mode == "exec" && words.size() == 3 && words[1] == "--session" && !command.empty()) {
    return run_call({Locations::from_environment().state, words[2]}, {command});
  }
  if (mode == "--version") return write_all(STDOUT_FILENO, "cordon-hook " CORDON_VERSION "\n") ? 0 : 1;

  // The rest are started by Cordon itself.
  if (mode == "claude-code-shell" && words.size() == 3 && command.size() == 2) {
    return claude_code::run_shell(words[1], words[2], command[0], command[1]);
  }
  if (mode == "shell" && words.size() == 3 && command.size() == 1)
    return others::run_wrapped(words[1], {normalize(parent_of(words[2])), name_of(words[2])}, command[0]);
  if (mode == "file" && arguments.size() == 6)
    return start_file_helper({arguments[1], arguments[2]}, arguments[3], arguments[4], arguments[5]);
  if (mode == "file-inside" && arguments.size() == 3) return run_file_helper(arguments[1], arguments[2]);
  if (mode == "kill" && words.size() >= 2)
    return kill_through_supervisor(words[1], {arguments.begin() + 2, arguments.end()});
  if (mode == "inside" && words.size() >= 2 && !command.empty()) {
    Strings environment = current_environment();
    environment.insert(environment.end(), words.begin() + 2, words.end());
    run_command(command, environment, static_cast<int>(parse_number(words[1]).value_or(-1)));
  }
  reject(
      "usage: cordon-hook claude-code|codex|gemini|opencode|pi\n"
      "               cordon-hook exec --session ID -- COMMAND...");
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) {
  return cordon::exit_status_of([&] { return cordon::dispatch({argv + 1, argv + argc}); });
}
