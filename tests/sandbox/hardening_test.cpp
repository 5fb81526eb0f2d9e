#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <csignal>

#include "os/path.hpp"
#include "os/socket.hpp"
#include "sandbox/system.hpp"
#include "support/environment.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

enum class Confined { No, Yes };

/// Whether the attempt works in a process of its own.
bool works(Confined confined, const std::function<bool()>& attempt) {
  const pid_t child = fork();
  if (child == 0) {
    if (confined == Confined::Yes) confine_to_descriptors();
    _exit(attempt() ? 0 : 1);
  }
  return wait_for(child) == 0;
}

}  // namespace

TEST_CASE("under the gateway's confinement no file, socket, program or process can be reached") {
  const Sandbox box;
  SKIP_IF(!on_linux());
  const std::string made = box.project + "/made";
  const Fd listener = make_socket(AF_INET, SOCK_STREAM);
  REQUIRE(listen_at(listener, "127.0.0.1", 0));
  set_nonblocking(listener.get());
  const uint16_t port = local_port(listener);
  const Fd unconnected = make_socket(AF_INET, SOCK_STREAM);
  const pid_t self = getpid();
  const std::map<std::string, std::function<bool()>> attempts{
      {"read a key", [&] { return open((box.home + "/.ssh/id_test").c_str(), O_RDONLY) >= 0; }},
      {"create a file", [&] { return open(made.c_str(), O_WRONLY | O_CREAT, 0600) >= 0; }},
      {"make a socket", [] { return socket(AF_UNIX, SOCK_STREAM, 0) >= 0; }},
      {"connect a socket that it has", [&] { return connect_to(unconnected, "127.0.0.1", port); }},
      {"signal its parent", [self] { return kill(self, 0) == 0; }},
      {"run a program", [] { return execl("/bin/true", "true", nullptr) == 0; }},
      {"make memory executable",
       [] { return mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED; }}};
  for (const auto& attempt : attempts) CHECK_MESSAGE(!works(Confined::Yes, attempt.second), attempt.first);
  CHECK_FALSE(exists(made));
  CHECK_FALSE(Fd(accept(listener.get(), nullptr, nullptr)));
  for (const auto& attempt : attempts) CHECK_MESSAGE(works(Confined::No, attempt.second), attempt.first);
  CHECK(exists(made));
  const Pipe pipe = make_pipe();
  CHECK(works(Confined::Yes, [&] { return write_all(pipe.write.get(), "x"); }));
}

TEST_CASE("both programs are built with the usual hardening, and with no library under the GPL alone") {
  const Sandbox box;
  SKIP_IF(!on_linux());
  const bool as_shipped = is_one_of(environment_value("CORDON_TEST_PRESET"), {"test", "release"});
  // That build has a Mac's dynamic hook, and its library's checks trap without a call.
  const bool optimised = as_shipped || environment_value("CORDON_TEST_PRESET") == "libcxx";
  for (const char* name : {"cordon", "cordon-hook"}) {
    const std::string program = box.must(std::string("command -v ") + name);
    const Result headers = box.out("readelf -Wld " + program);
    for (const char* part : {"GNU_RELRO", "NOW PIE"}) CHECK_SAYS(headers, part);
    CHECK(box.out("readelf -Wl " + program + " | grep 'GNU_STACK.* RW '"));
    CHECK_FALSE(headers.says("nftnl"));
    CHECK((!as_shipped || headers.says("NEEDED") == (name_of(program) == "cordon")));
    // The C library has these symbols anyway, so they are looked for where Cordon's own functions call them.
    const Result calls =
        box.out("objdump -d " + program +
                R"( | awk '/>:$/ { own = /6cordon/ } own && /(call|bl)[ \t]/ { print $NF }' | sort -u)");
    CHECK(calls.says("__stack_chk_fail"));
    CHECK((!as_shipped || calls.says("__glibcxx_assert_fail")));
    CHECK((!optimised || calls.says("_chk>") || calls.says("_chk@plt>")));
  }
}

}  // namespace cordon::test
