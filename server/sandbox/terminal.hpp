#pragma once

// A command never gets the user's terminal, where a job that outlives it could read keystrokes or push input. It
// gets a pseudo-terminal, which is copied to and from the real one for as long as the call lasts.

#include <functional>

#include "sandbox/launch.hpp"

namespace cordon {

/// The process that leads the pseudo-terminal's session and is the command's parent.
class TerminalSide {
 public:
  TerminalSide(int terminal, bool foreground, int wants_input)
      : terminal_(terminal), foreground_(foreground), wants_input_(wants_input) {}
  /// Runs in the forked command: gives it a process group, and the foreground if it is to have it.
  void adopt_command() const;
  /// Returns once the command runs again.
  void command_stopped(pid_t command, int signal_number);
  /// The kernel hangs up on the foreground group when a session's leader ends.
  void take_foreground() const;

 private:
  int terminal_;
  bool foreground_;
  int wants_input_;
};

bool has_terminal();
/// Calls `run` in a child whose terminal is `pty`, and returns its result. `shown` gets the last of its output.
int relay_terminal(PseudoTerminal pty, const std::function<int(TerminalSide*)>& run, std::string& shown);

}  // namespace cordon
