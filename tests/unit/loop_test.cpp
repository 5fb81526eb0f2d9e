#include <doctest/doctest.h>

#include <csignal>
#include <future>

#include "example.hpp"
#include "loop/waiting.hpp"
#include "loop/workers.hpp"
#include "scratch.hpp"

namespace cordon::test {
namespace {

Async<> note_in_turn(Turn& turn, Latch& go, std::string& order, char name) {
  const Turn::Held held = co_await turn.take();
  order += name;
  co_await go.wait();
}

}  // namespace

TEST_CASE("a turn goes to one at a time, in order") {
  asio::io_context io;
  Turn turn;
  Latch go;
  std::string order;
  const Started first(io, note_in_turn(turn, go, order, 'a'));
  const Started second(io, note_in_turn(turn, go, order, 'b'));
  Started third(io, note_in_turn(turn, go, order, 'c'));
  CHECK(third.waits());
  CHECK(order == "a");
  go.open();
  third.result();
  CHECK(order == "abc");
  CHECK(turn.is_free());
}

TEST_CASE("a worker's failure reaches whoever waits, and a stuck worker can be given up on") {
  asio::io_context io;
  std::promise<void> release;
  Workers workers(2);
  CHECK_FALSE(Started(io, workers.run([&] { release.get_future().wait(); }, std::chrono::milliseconds(1))).result());
  CHECK(complaint([&] { Started(io, workers.run([] { fail("broken"); })).result(); }) == "broken");
  release.set_value();
}

TEST_CASE("a child program is awaited, cut to size, and killed at its time limit") {
  asio::io_context io;
  Command command{{"/bin/sh", "-c", "echo out; echo error >&2; exit 3"}, {}};
  Output output = Started(io, run_program(command)).result();
  CHECK((output.status == 3 && output.text == "out\nerror\n"));
  command.arguments[2] = "while :; do echo more; done";
  command.seconds = 1;
  command.limit = 7;
  output = Started(io, run_program(command)).result();
  CHECK((output.status == 128 + SIGKILL && output.text == "more\nmo"));
}

}  // namespace cordon::test
