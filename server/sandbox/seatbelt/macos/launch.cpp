#include "sandbox/launch.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "os/error.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "sandbox/seatbelt/macos/tags.hpp"

namespace cordon {
namespace {

/// Any terminal on these descriptors is the call's own pseudo-terminal by now.
std::string own_terminal() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (const char* name = ttyname(fd)) return name;
  }
  return "/dev/null";
}

}  // namespace

void join_session(const LaunchPlan& /*plan*/) {}

void enter_sandbox(const LaunchPlan& plan, const Launch& launch) {
  const auto* own = std::get_if<SeatbeltPlan>(&plan);
  if (own == nullptr) fail("macOS cannot carry out a plan for Linux");
  const auto& [directory, command, environment, report, report_fd, confined_fd] = launch;
  Strings arguments{"/usr/bin/sandbox-exec", "-p", own->text, "-DTERMINAL=" + own_terminal()};
  for (const auto& [name, value] : own->parameters) arguments.push_back(fmt::format("-D{}={}", name, value));
  // sandbox-exec's own failures look like a command's exit status, so a second stage reports from inside.
  arguments.insert(arguments.end(), {"--", sibling_program("cordon-hook"), "inside", std::to_string(confined_fd)});
  // The system's programs lose their DYLD_ variables, so these travel as arguments.
  for (const auto& entry : environment) {
    if (entry.starts_with("DYLD_")) arguments.push_back(entry);
  }
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.begin(), command.end());

  report(nullptr, nullptr);
  close_descriptors(STDERR_FILENO + 1, {confined_fd});
  check(fcntl(confined_fd, F_SETFD, 0), "cannot keep a descriptor open");
  execve(arguments[0].c_str(), c_strings(arguments).data(), c_strings(environment).data());
  fail_errno("cannot run {}", arguments[0]);
}

bool is_confined() { return may_look_up(getpid(), "cordon.confined") && !may_look_up(getpid(), "cordon.nobody"); }

PseudoTerminal open_pseudo_terminal(const LaunchPlan& /*plan*/) {
  Fd master(posix_openpt(O_RDWR | O_NOCTTY));
  if (!master || grantpt(master.get()) != 0 || unlockpt(master.get()) != 0) fail_errno("cannot open a pseudo-terminal");
  const char* name = ptsname(master.get());
  Fd slave(check(name == nullptr ? -1 : open(name, O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot open a pseudo-terminal"));
  return {std::move(master), std::move(slave)};
}

}  // namespace cordon
