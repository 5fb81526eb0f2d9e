#include "sandbox/gateway_client.hpp"

#include <sys/socket.h>

#include "os/error.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"

namespace cordon {
namespace {

/// Sends one message of SOCKS5, and returns the second byte of the answer, which says how it went.
char exchange(const Fd& gateway, const std::string& message, size_t answer_size) {
  std::string answer(answer_size, '\0');
  if (!write_all(gateway.get(), message) || retry([&] {
                                              return recv(gateway.get(), answer.data(), answer_size, MSG_WAITALL);
                                            }) != static_cast<ssize_t>(answer_size))
    fail("the gateway has closed the connection");
  return answer[1];
}

std::string counted(const std::string& text) {
  if (text.size() > UINT8_MAX) fail("{} is too long", escape_controls(text));
  return static_cast<char>(text.size()) + text;
}

}  // namespace

Fd dial_through_gateway(const std::string& host, uint16_t port) {
  // It is http://USER:TOKEN@127.0.0.1:PORT.
  std::string url = environment_value("CORDON_PROXY");
  for (const char* separator : {"/", "@"}) replace_all(url, separator, ":");
  const Strings parts = split(url, ':');
  if (parts.size() != 5) fail("the network is closed here, or $CORDON_PROXY has been changed");
  Fd gateway = make_socket(AF_INET, SOCK_STREAM);
  if (!connect_to(gateway, parts[3], static_cast<uint16_t>(parse_number(parts[4]).value_or(0))))
    throw Error(fmt::format("cannot reach the gateway: {}; is any host allowed?", std::strerror(errno)));
  if (exchange(gateway, "\5\1\2", 2) != 2 || exchange(gateway, "\1" + counted(parts[1]) + counted(parts[2]), 2) != 0)
    fail("the gateway has refused its own token");
  const std::string request =
      std::string("\5\1\0\3", 4) + counted(host) + static_cast<char>(port >> 8) + static_cast<char>(port & 0xff);
  const char result = exchange(gateway, request, 10);
  const std::string target = fmt::format("{}:{}", escape_controls(host), port);
  if (result == 2) throw Error("the sandbox refuses " + target, kExitNotConfined, EACCES);
  if (result != 0) fail("cannot reach {}", target);
  return gateway;
}

}  // namespace cordon
