#pragma once

// The session's own commands, which stand before the system's on PATH where there are no namespaces. They run confined,
// so they are a convenience and no boundary.

#include "protocol/broker.hpp"

namespace cordon {

struct SessionCommand {
  std::string name;
  Strings arguments;
  BrokerPaths paths;

  /// Whether the supervisor has done it.
  bool ask(const BrokerRequest& request) const;
  /// By their ids, and without this process.
  std::vector<ListedJob> jobs(bool with_sockets = false) const;
  /// The program that this command stands in for. It ends the process as a shell would if there is none.
  std::string real_program() const;
  [[noreturn]] void become_real(const Strings& new_arguments) const;
};

/// `script` is the file in the session's temp directory that has started this program.
int run_session_command(const std::string& script, const Strings& arguments);

int run_kill(const SessionCommand& command);
/// It is pkill too.
int run_pgrep(const SessionCommand& command);
int run_ps(const SessionCommand& command);
int run_lsof(const SessionCommand& command);
/// It is scp and sftp too.
int run_ssh(const SessionCommand& command);
/// ssh's ProxyCommand: cordon-connect HOST PORT.
int run_connect(const SessionCommand& command);
int run_git(const SessionCommand& command);

}  // namespace cordon
