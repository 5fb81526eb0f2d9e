// The supervisor does not believe what the gateway says.

#include <doctest/doctest.h>
#include <sys/socket.h>

#include "egress/router.hpp"
#include "example.hpp"
#include "os/socket.hpp"
#include "scratch.hpp"
#include "support/puppet_gateway.hpp"

namespace cordon::test {
namespace {

class Puppet {
 public:
  Puppet() {
    make_directories(owner.session.directory());
    REQUIRE(gateway.start());
  }

  void say(const FromGateway& message) { gateway.send(dictation(encode(message).bytes)); }

  /// Why it was killed for these bytes, or "" if they were passed on.
  std::string fate_after(const std::string& bytes) {
    gateway.send(dictation(bytes));
    const int before = heard;
    for (const int64_t deadline = now_ms() + 30'000; ended.empty() && heard == before && now_ms() < deadline;)
      io.run_one_for(std::chrono::milliseconds(10));
    REQUIRE((heard == before) != ended.empty());
    return ended;
  }
  std::string fate_after(const FromGateway& message) { return fate_after(encode(message).bytes); }

  /// A proxy client that has yet to say where it wants to go.
  ConnectionId admit() {
    router.admit(make_socket(AF_INET, SOCK_STREAM), std::nullopt);
    return ++admitted;
  }
  bool gets_route(ConnectionId connection, const Endpoint& target) {
    try {
      return Started<Route>(io, router.answer(Dial{connection, target})).result().server != nullptr;
    } catch (const TurnedAway&) {
      return false;
    }
  }

  ScratchDirectory scratch;
  SessionState record;
  asio::io_context io;
  int heard = 0;
  std::string ended;
  ConnectionId admitted = 0;
  GatewayProcess gateway{
      io, {[] {}, [this](const auto&, const auto&) { ++heard; }, [this](const std::string& why) { ended = why; }}};
  EgressOwner owner{{scratch.path, "s"}, record, [](auto&) {}, [](auto&) {}, [](auto&) {}, nullptr, nullptr};
  Router router{io, owner, gateway};
};

}  // namespace

TEST_CASE("a gateway that breaks the protocol is killed, and its message is not acted on") {
  const auto fate = [](const auto& message) {
    Puppet puppet;
    puppet.say(GatewayStarted{});
    return puppet.fate_after(message);
  };
  const auto refusal = [](size_t size) { return FromGateway(RequestRefused{1, std::string(size, 'x'), ""}); };
  CHECK(fate(refusal(500 << 10)).empty());
  CHECK(contains(fate(refusal(600 << 10)), "too long"));
  CHECK_FALSE(fate(encode(refusal(100)).bytes.substr(0, 50)).empty());
  CHECK(contains(fate(FromGateway(Sync{1})), "confirmed what it was not told"));
}

TEST_CASE("a gateway is not listened to until it has said that it is confined") {
  CHECK_FALSE(Puppet().fate_after(ConnectionClosed{1}).empty());
  Puppet unconfined;
  CHECK(unconfined.fate_after(GatewayStarted{"no filter"}) == "no filter");
  CHECK(unconfined.gateway.problem() == "no filter");
}

TEST_CASE("a gateway gets one route for each client, and only to an allowed server") {
  const Fd server = make_socket(AF_INET, SOCK_STREAM);
  const Fd other = make_socket(AF_INET, SOCK_STREAM);
  REQUIRE((listen_at(server, "127.0.0.1", 0) && listen_at(other, "127.0.0.1", 0)));
  const auto connections_at = [](const Fd& listener) {
    set_nonblocking(listener.get());
    int count = 0;
    while (Fd(accept(listener.get(), nullptr, nullptr))) ++count;
    return count;
  };
  const Endpoint allowed{"localhost", local_port(server)};
  Puppet puppet;
  puppet.router.set_policy(Example().allow(Connect{allowed.text()}).policy(), "");

  const ConnectionId first = puppet.admit();
  CHECK_FALSE(puppet.gets_route(first + 1, allowed));
  CHECK(puppet.gets_route(first, allowed));
  CHECK_FALSE(puppet.gets_route(first, allowed));
  const ConnectionId second = puppet.admit();
  CHECK_FALSE(puppet.gets_route(second, {"localhost", local_port(other)}));
  CHECK_FALSE(puppet.gets_route(second, allowed));
  CHECK(connections_at(server) == 1);
  CHECK(connections_at(other) == 0);

  // Secrets are spent by this answer, so a refused connection must not have one.
  CHECK(puppet.router.target_of(first).text() == allowed.text());
  CHECK(contains(complaint([&] { puppet.router.target_of(second); }), "has no route"));
  puppet.router.note(ConnectionClosed{first});
  CHECK(contains(complaint([&] { puppet.router.note(ConnectionClosed{first}); }), "did not have"));
}

}  // namespace cordon::test
