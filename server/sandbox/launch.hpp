#pragma once

// The calling process's side of a backend: from a plan to a confined process. Each OS implements all of it.

#include <functional>

#include "os/channel.hpp"
#include "os/text.hpp"

namespace cordon {

/// `grant` is the supervisor's answer: the plan, and the descriptors that go with it.
using ReportStart = std::function<void(const std::vector<int>& handles)>;

/// Runs in the process that is about to fork the command.
void join_session(const Message& grant);

/// Runs in the forked child, and ends by running the command through run_command(). Throws if any step fails.
[[noreturn]] void enter_sandbox(const Message& grant, const std::string& directory, const Strings& command,
                                const Strings& environment, const ReportStart& report, int confined_fd);

/// Whether the kernel says that this process is inside one of Cordon's sandboxes.
bool is_confined();

struct PseudoTerminal {
  Fd master;
  Fd slave;
};

PseudoTerminal open_pseudo_terminal(const Message& grant);

/// The last step inside the sandbox: tells `confined_fd` that all went well, and becomes the command.
[[noreturn]] void run_command(const Strings& command, const Strings& environment, int confined_fd);

}  // namespace cordon
