#pragma once

#include <string>

#include "session/directory.hpp"

namespace cordon {

struct CallRequest {
  Strings command;
  std::string label = {};  ///< what the journal shows; the command itself if empty
  /// If set, is given the plan's surroundings and makes the command.
  std::function<Strings(const struct CallContext&)> make_command = {};
  bool print_warnings = false;
};

struct CallContext {
  std::string temp_inside;    ///< the session's temp directory as the command sees it
  std::string temp_outside;   ///< the same from here; its content is the agent's
  std::string shell_prelude;  ///< a file for shells to source, or empty
  std::string project;
  std::string helper;  ///< a copy of cordon-hook that commands can run
};

/// Runs a command in the session's sandbox, in the current directory and with this process's stdio, and returns its
/// exit status. Afterwards this process cannot start others: they would be born inside the session.
int run_call(const SessionDir& session, const CallRequest& request);

}  // namespace cordon
