#include "sandbox/seatbelt/inside.hpp"

#include <sys/socket.h>

#include "os/error.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"

namespace cordon {
namespace {

/// The sandbox is asked first, and a socket that listens can never connect, so nothing reaches the port.
bool refuses_all(const std::vector<uint16_t>& ports) {
  for (const auto& [own, other] : {std::pair{"127.0.0.1", "127.0.0.1"}, {"::1", "::1"}, {"::1", "::ffff:127.0.0.1"}}) {
    const Fd probe(socket(family_of(own), SOCK_STREAM, 0));
    if (!probe || !listen_at(probe, own, 0)) {
      if (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL) continue;
      return false;
    }
    const auto is_refused = [&, address = other](uint16_t port) {
      return !connect_to(probe, address, port) && errno == EPERM;
    };
    if (!std::all_of(ports.begin(), ports.end(), is_refused)) return false;
  }
  return true;
}

}  // namespace

Strings arguments_for_inside(const Launch& launch, const std::set<uint16_t>& closed) {
  Strings arguments{"inside", std::to_string(launch.confined_fd)};
  for (const uint16_t port : closed) arguments.push_back(std::to_string(port));
  // The system's programs lose their DYLD_ variables, so these travel as arguments.
  for (const auto& entry : launch.environment) {
    if (entry.starts_with("DYLD_")) arguments.push_back(entry);
  }
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), launch.command.begin(), launch.command.end());
  return arguments;
}

void run_inside(const Strings& words, const Strings& command) {
  const auto confined_fd = static_cast<int>(parse_number(words.at(0)).value_or(-1));
  Strings environment = current_environment();
  std::vector<uint16_t> closed;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const auto port = parse_number(*word);
    port ? closed.push_back(static_cast<uint16_t>(*port)) : environment.push_back(*word);
  }
  if (closed.empty() || refuses_all(closed)) run_command(command, environment, confined_fd);
  write_all(confined_fd, {&kTooWide, 1});
  _exit(kExitNotConfined);
}

}  // namespace cordon
