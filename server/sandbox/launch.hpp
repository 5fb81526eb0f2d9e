#pragma once

// The calling process's side of a backend: from a plan to a confined process. Each operating system implements all of
// it.

#include <functional>

#include "protocol/launch_plan.hpp"

namespace cordon {

/// What is to run.
struct Launch {
  std::string directory;
  Strings command;
  Strings environment;
  /// It is called once the supervisor can find the call's processes, and returns when that has taken charge of them.
  std::function<void(SharedFd mount_namespace, SharedFd listener)> report;
  int report_fd = -1;     ///< `report` needs this to stay open.
  int confined_fd = -1;   ///< kConfined or kTooWide is written to it.
  bool narrowly = false;  ///< This is the second try, after kTooWide. `report` has been called.
};

constexpr char kConfined = 'k';
/// The sandbox turned out to allow more than it was told, and nothing has run. A narrower one may hold.
constexpr char kTooWide = 'w';

/// Runs in the process that is about to fork the command.
void join_session(const LaunchPlan& plan);

/// Runs in the forked child, and ends by running the command through run_command(). Throws if any step fails.
[[noreturn]] void enter_sandbox(const LaunchPlan& plan, const Launch& launch);

/// Whether the kernel says that this process is inside one of Cordon's sandboxes.
bool is_confined();

struct PseudoTerminal {
  Fd master;
  Fd slave;
};

PseudoTerminal open_pseudo_terminal(const LaunchPlan& plan);

/// The last step inside the sandbox: tells `confined_fd` that all went well, and becomes the command.
[[noreturn]] void run_command(const Strings& command, const Strings& environment, int confined_fd);

}  // namespace cordon
