#include "listener/ledger.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>

#include "scratch.hpp"

namespace cordon::test {
namespace {

/// A directory in which threads announce names. A thread leaves its system call only by starting another.
struct Announced {
  bool claim(pid_t thread, const std::string& name, Strings paths = {}) {
    Fd directory(open(scratch.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return ledger.claim({thread, 0}, {std::move(directory), name, S_IFREG}, std::move(paths));
  }
  std::string path(const std::string& name) const { return scratch.path + "/" + name; }
  void make(const std::string& name) const { REQUIRE(Fd(creat(path(name).c_str(), 0600))); }

  ScratchDirectory scratch;
  static inline std::optional<int64_t> computed_ms;
  Ledger ledger{[](const WritingThread&) { return false; }, [](pid_t) { return computed_ms; }};
};

TEST_CASE_FIXTURE(Announced, "once each announced name is there, any other new name is the human's") {
  REQUIRE(claim(1, "notes"));
  REQUIRE(claim(2, ".mcp.json", {path(".mcp.json")}));
  for (const char* name : {"notes", ".mcp.json", ".envrc"}) make(name);
  CHECK_FALSE(ledger.suspects(path(".envrc")));
  CHECK(ledger.suspects(path(".mcp.json")));
}

TEST_CASE_FIXTURE(Announced, "a call that does not make the name that it announced may have made any") {
  REQUIRE(claim(1, "notes"));
  make(".envrc");
  ledger.next_call(1);
  CHECK(ledger.suspects(path(".envrc")));
}

TEST_CASE_FIXTURE(Announced, "one name does not vouch for two calls, nor for a call that came after it") {
  REQUIRE(claim(1, "notes"));
  make("notes");
  CHECK_FALSE(claim(2, "notes"));
  CHECK_FALSE(ledger.suspects(path(".envrc")));

  REQUIRE(claim(3, "more"));
  claim(4, "more");
  make("more");
  CHECK(ledger.suspects(path(".envrc")));
}

TEST_CASE_FIXTURE(Announced, "a call whose name a doubtful one has made vouches for no later call") {
  ledger.doubt({1, 0});
  REQUIRE(claim(2, "first"));
  make("first");  // By 1.
  ledger.next_call(1);
  REQUIRE(claim(3, "second"));
  make("second");  // By 2.
  ledger.next_call(2);
  ledger.forget_up_to(ledger.close_round());
  make(".envrc");  // By 3.
  ledger.next_call(3);
  CHECK(ledger.suspects(path(".envrc")));

  ledger.forget_up_to(ledger.close_round());
  CHECK_FALSE(ledger.suspects(path(".envrc")));
}

TEST_CASE_FIXTURE(Announced, "a doubt is not passed on by a call whose name was there before") {
  REQUIRE(claim(1, "early"));
  make("early");
  ledger.next_call(2);
  REQUIRE(claim(2, "never"));
  ledger.next_call(2);
  REQUIRE(claim(3, "late"));
  make("late");
  ledger.next_call(1);
  ledger.forget_up_to(ledger.close_round());
  CHECK_FALSE(ledger.suspects(path(".envrc")));
}

TEST_CASE_FIXTURE(Announced, "a doubt that was passed on ends once its thread computes, and a call's own does not") {
  computed_ms = 0;
  ledger.doubt({1, 0});
  REQUIRE(claim(2, "notes"));
  make("notes");
  computed_ms = 1000;
  ledger.forget_up_to(ledger.close_round());
  CHECK(ledger.suspects(path(".envrc")));

  ledger.next_call(1);
  for (const bool suspected : {true, false}) {
    computed_ms = suspected ? 1010 : 1020;
    ledger.forget_up_to(ledger.close_round());
    CHECK(ledger.suspects(path(".envrc")) == suspected);
  }
}

TEST_CASE_FIXTURE(Announced, "a doubt that was passed on stays if its thread's time could not be read then") {
  computed_ms = std::nullopt;
  ledger.doubt({1, 0});
  REQUIRE(claim(2, "notes"));
  make("notes");
  ledger.next_call(1);
  computed_ms = 3'600'000;
  ledger.forget_up_to(ledger.close_round());
  CHECK(ledger.suspects(path(".envrc")));
}

TEST_CASE_FIXTURE(Announced, "a doubt lasts until its call is over and the files have been looked at since") {
  ledger.doubt({1, 0});
  ledger.forget_up_to(ledger.close_round());
  CHECK(ledger.suspects(path(".envrc")));

  ledger.next_call(1);
  const uint64_t round = ledger.close_round();
  CHECK(ledger.suspects(path(".envrc")));
  ledger.forget_up_to(round);
  CHECK_FALSE(ledger.suspects(path(".envrc")));
}

}  // namespace
}  // namespace cordon::test
