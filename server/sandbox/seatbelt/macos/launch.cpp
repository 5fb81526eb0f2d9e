#include "sandbox/launch.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "os/error.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "sandbox/seatbelt/inside.hpp"
#include "sandbox/seatbelt/macos/tags.hpp"
#include "sandbox/seatbelt/plan.hpp"

namespace cordon {
namespace {

/// Any terminal on these descriptors is the call's own pseudo-terminal by now.
std::string own_terminal() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (const char* name = ttyname(fd)) return name;
  }
  return "/dev/null";
}

/// libproc shows only this user's sockets, and from macOS 27 sysctl shows only this process's.
std::set<uint16_t> listening_ports() {
  constexpr int kPatienceSeconds = 5;
  const Output listed = capture({{"/usr/sbin/netstat", "-an", "-p", "tcp"}, {}, "/", kPatienceSeconds});
  std::set<uint16_t> ports;
  for (const auto& line : split(listed.status == 0 ? listed.text : "", '\n')) {
    const Strings columns = split(line, ' ');
    if (columns.size() < 6 || columns[5] != "LISTEN") continue;
    const auto port = parse_number(columns[3].substr(columns[3].rfind('.') + 1));
    if (!port) return {};
    ports.insert(static_cast<uint16_t>(*port));
  }
  return ports;
}

/// The ports that stay closed when all others are opened. Nothing if the others have to stay closed too.
std::optional<std::set<uint16_t>> ports_to_close(const SeatbeltPlan::Loopback& loopback) {
  using Others = SeatbeltPlan::Loopback::Others;
  if (loopback.others == Others::Closed) return std::nullopt;
  std::set<uint16_t> ports;
  if (loopback.others == Others::IfUnused) {
    ports = listening_ports();
    // A list without the gateway's port has been filtered.
    if (!ports.contains(loopback.gateway)) return std::nullopt;
    for (const uint16_t port : loopback.open) ports.erase(port);
  }
  ports.insert(loopback.closed.begin(), loopback.closed.end());
  return ports;
}

}  // namespace

void join_session(const LaunchPlan& /*plan*/) {}

void enter_sandbox(const LaunchPlan& plan, const Launch& launch) {
  const auto* own = std::get_if<SeatbeltPlan>(&plan);
  if (own == nullptr) fail("macOS cannot carry out a plan for Linux");
  const auto closed = launch.narrowly ? std::nullopt : ports_to_close(own->loopback);
  Strings arguments{"/usr/bin/sandbox-exec", "-p", own->text + (closed ? loopback_rules(*closed) : ""),
                    "-DTERMINAL=" + own_terminal()};
  for (const auto& [name, value] : own->parameters) arguments.push_back(fmt::format("-D{}={}", name, value));
  arguments.insert(arguments.end(), {"--", sibling_program("cordon-hook")});
  for (auto& word : arguments_for_inside(launch, closed.value_or(std::set<uint16_t>{})))
    arguments.push_back(std::move(word));

  check(chdir(launch.directory.c_str()), "the working directory {} is out of the sandbox's reach",
        escape_controls(launch.directory));
  if (!launch.narrowly) launch.report(nullptr, nullptr);
  close_descriptors(STDERR_FILENO + 1, {launch.confined_fd});
  check(fcntl(launch.confined_fd, F_SETFD, 0), "cannot keep a descriptor open");
  execve(arguments[0].c_str(), c_strings(arguments).data(), c_strings(launch.environment).data());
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
