#include "egress/dialer.hpp"

#include <sys/socket.h>

#include "loop/streams.hpp"
#include "os/error.hpp"
#include "os/socket.hpp"
#include "policy/address.hpp"

namespace cordon {
namespace {

// An address that drops packets, as IPv6 often does, must leave time for the next.
constexpr Duration kAddressPatience = std::chrono::seconds(3);
constexpr uint64_t kBurstMs = 100;
constexpr size_t kLongestProxyHead = 16'384;

/// Reads byte by byte, because what follows the head is the server's.
Async<std::string> status_line_from(int proxy, const Dialer::TimeLeft& time_left) {
  std::string head;
  try {
    while (!head.ends_with("\r\n\r\n") && head.size() < kLongestProxyHead)
      head += co_await read_exactly(proxy, 1, time_left());
  } catch (const Error&) {
    head.clear();
  }
  if (!head.ends_with("\r\n\r\n")) fail("the user's proxy gave no answer");
  co_return head.substr(0, head.find('\r'));
}

}  // namespace

Async<std::optional<std::vector<Address>>> Dialer::addresses_of(std::string host, Duration patience) {
  if (host == latest_.host && static_cast<uint64_t>(now_ms() - latest_.time) < kBurstMs) co_return latest_.addresses;
  const auto found = std::make_shared<std::vector<Address>>();
  const std::function<void()> work = [host, found] {
    for (const auto& text : look_up(host))
      found->push_back({text, scope_of(text) == Scope::Public && is_own_address(text)});
  };
  if (is_address(host) || host == "localhost") {
    work();
  } else {
    const bool in_time = co_await resolvers_.run(work, patience);
    if (!in_time) co_return std::nullopt;
  }
  if (!found->empty()) latest_ = {host, *found, now_ms()};
  co_return *found;
}

Async<Dialer::Line> Dialer::connect(std::vector<Address> addresses, uint16_t port, const TimeLeft& time_left) {
  std::string problem = "the name does not resolve";
  for (const Address& address : addresses) {
    const Duration patience = &address == &addresses.back() ? time_left() : std::min(time_left(), kAddressPatience);
    Line line{Fd(socket(family_of(address.text), SOCK_STREAM, 0)), address.text};
    int code = errno;
    if (line.socket) code = co_await connect_socket(line.socket, address.text, port, patience);
    if (code == 0) co_return line;
    problem = std::strerror(code);
  }
  throw Error(problem);
}

Async<Fd> Dialer::connect_through(UpstreamProxy proxy, Endpoint target, const TimeLeft& time_left) {
  auto addresses = co_await addresses_of(proxy.endpoint.host, time_left());
  if (!addresses) addresses.emplace();
  Line line;
  try {
    line = co_await connect(*addresses, proxy.endpoint.port, time_left);
  } catch (const Error& error) {
    fail("the user's proxy: {}", error.what());
  }
  if (target.port == 80) co_return std::move(line.socket);
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target.text());
  if (!proxy.authorization.empty()) request += "Proxy-Authorization: " + proxy.authorization + "\r\n";
  request += "\r\n";
  co_await write_whole(line.socket.get(), request, time_left());
  const std::string status = co_await status_line_from(line.socket.get(), time_left);
  if (!wildcard_match("HTTP/1.? 2??*", status))
    fail("the user's proxy answered {}", escape_controls(status.substr(0, 100)));
  co_return std::move(line.socket);
}

}  // namespace cordon
