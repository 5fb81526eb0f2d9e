// ssh obeys no proxy variable, so these give it a ProxyCommand that leads to the gateway.

#include <sys/socket.h>

#include <array>
#include <csignal>

#include "hooks/commands/commands.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "sandbox/gateway_client.hpp"

namespace cordon {
namespace {

void copy_stream(int from, int to) {
  std::array<char, 65'536> buffer;
  ssize_t count = 0;
  while ((count = retry([&] { return read(from, buffer.data(), buffer.size()); })) > 0 &&
         write_all(to, {buffer.data(), static_cast<size_t>(count)}))
    continue;
}

bool has_own_proxy(const SessionCommand& command) {
  Command ask{{command.real_program(), "-G"}, current_environment(), "."};
  ask.arguments.insert(ask.arguments.end(), command.arguments.begin(), command.arguments.end());
  const std::string settings = capture(ask).text;
  return contains(settings, "\nproxyjump ") || contains(settings, "\nproxycommand ");
}

}  // namespace

int run_ssh(const SessionCommand& command) {
  const std::string commands = command.paths.commands();
  // A shared connection's socket would be in ~/.ssh, and the user's own agent is out of reach.
  Strings arguments{"-oControlMaster=no", "-oControlPath=none", "-oIdentityAgent=SSH_AUTH_SOCK"};
  if (command.name != "ssh") {
    arguments = {"-S", commands + "/ssh"};
  } else if (!has_own_proxy(command)) {
    arguments.push_back(fmt::format("-oProxyCommand={}/cordon-connect '%h' %p", commands));
  }
  arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
  command.become_real(arguments);
}

int run_connect(const SessionCommand& command) {
  const int64_t number = command.arguments.size() == 2 ? parse_number(command.arguments[1]).value_or(0) : 0;
  if (number < 1 || number > UINT16_MAX) reject("usage: cordon-connect HOST PORT");
  const std::string& host = command.arguments[0];
  const auto port = static_cast<uint16_t>(number);
  // The session's own servers are not behind the gateway.
  Fd server(is_one_of(host, {"localhost", "127.0.0.1"}) ? socket(AF_INET, SOCK_STREAM, 0) : -1);
  if (!server || !connect_to(server, "127.0.0.1", port)) server = dial_through_gateway(host, port);
  const pid_t sender = check(fork(), "cannot start a process");
  if (sender == 0) {
    close(STDOUT_FILENO);
    copy_stream(STDIN_FILENO, server.get());
    shutdown(server.get(), SHUT_WR);
    _exit(0);
  }
  copy_stream(server.get(), STDOUT_FILENO);
  kill(sender, SIGTERM);
  wait_for(sender);
  return 0;
}

}  // namespace cordon
