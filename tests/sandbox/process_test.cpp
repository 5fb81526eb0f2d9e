#include <fmt/format.h>

#include <csignal>

#include "os/platform.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {

// This is KERN_PROCARGS2. ps would fail in any sandbox, because it is setuid.
constexpr std::string_view kReadEnvironmentOnAMac =
    "python3 -c 'import ctypes as c; b = c.create_string_buffer(65536); n = c.c_size_t(65536); "
    "c.CDLL(None).sysctl((c.c_int * 3)(1, 49, {}), 3, b, c.byref(n), None, 0); print(b.raw[:n.value].strip(bytes(1)))'";

TEST_CASE("commands behave byte for byte as outside") {
  Sandbox box;
  box.start();
  replace_file(box.project + "/script", "printf '%s\\n' 'a != b' \"it's!\" é日本\ncat <<'END'\n$x `y`\nEND\n: " +
                                            std::string(100'000, 'x') + "\nprintf '\\0\\377' | od -c");
  for (const char* shell : {"bash", "zsh"}) {
    const std::string command = fmt::format("{} -c \"$(cat script)\"", shell);
    CHECK(box.out("cordon-hook exec --session s -- " + command).text == box.must(command));
  }
  CHECK(box.out("printf 'a\\0b' | cordon-hook exec --session s -- wc -c | tr -d ' '").text == "3");
  CHECK(box.out("mkdir d; cd d; umask 027; cordon-hook exec --session s -- sh -c 'pwd; umask'").text ==
        box.project + "/d\n0027");
  CHECK(box.out("cordon-hook exec --session s -- yes | head -1; echo ${PIPESTATUS[0]}").text == "y\n141");
  CHECK(box.out("cordon-hook exec --session s -- sh -c 'echo ok > ran' <&- >&- 2>&-; cat ran").text == "ok");
}

TEST_CASE("exit statuses are those of a shell") {
  Sandbox box;
  box.must("touch plain");
  CHECK(box.run("exit 7").status == 7);
  CHECK(box.run("kill -KILL $$").status == 137);
  CHECK(box.out("cordon run -- no-such-command").status == 127);
  CHECK(box.out("cordon run -- ./plain").status == 126);
  CHECK(box.out("cordon run").status == 2);
  CHECK(box.out("cordon run --profile nope -- true").status == 2);
  CHECK(box.out("cordon-hook exec --session unknown -- touch ran").status == 125);
  CHECK_FALSE(exists(box.project + "/ran"));
}

TEST_CASE("signals to the caller reach the command") {
  Sandbox box;
  box.start();
  const pid_t shell = box.background(
      "cordon-hook exec --session s -- bash -c 'trap \"exit 3\" TERM; touch ready; sleep 60 & wait' & echo $! > pid; "
      "wait $!; echo $? > status");
  REQUIRE(
      eventually([&] { return exists(box.project + "/ready") && content_of(box.project + "/pid").ends_with('\n'); }));
  box.must("kill -TERM $(cat pid)");
  CHECK(eventually([&] { return !process_info(shell); }));
  CHECK(content_of(box.project + "/status") == "3\n");
}

TEST_CASE("a session whose control socket has been removed can still be stopped") {
  Sandbox box;
  box.background("exec cordon run -- bash -c 'while echo x >> ticks; do sleep 0.02; done'");
  const auto ticks = [&] { return box.out("a=$(wc -c < ticks) && sleep 0.3 && [ $(wc -c < ticks) -gt $a ]").ok(); };
  CHECK(eventually(ticks));
  box.must("cd ~/.local/state/cordon/sessions; rm run-*/control.sock; cordon session stop run-*");
  CHECK_FALSE(ticks());
}

TEST_CASE("stopping a command's own session succeeds, although that session removes itself") {
  Sandbox box;
  box.must(R"(sessions=~/.local/state/cordon/sessions
    for round in $(seq 20); do
      cordon run -- bash -c 'echo started; exec sleep 600' | { read -r started; id=$(ls $sessions)
        [ $((round % 2)) = 0 ] || rm $sessions/$id/control.sock
        cordon session stop $id; } || exit 1
      [ ! -e $sessions/run-* ] || exit 2
    done)");
}

TEST_CASE("a background job outlives its call, can be stopped by a later one, and ends with the session") {
  Sandbox box;
  const std::string ticking = "nohup bash -c 'while echo x >> ticks; do sleep 0.02; done' >/dev/null 2>&1 & echo $!";
  const auto ticks = [&] { return box.out("a=$(wc -c < ticks) && sleep 0.3 && [ $(wc -c < ticks) -gt $a ]").ok(); };
  const std::string pid = box.run(ticking).text;
  CHECK(eventually(ticks));
  CHECK(box.run("kill " + pid));
  CHECK(eventually([&] { return !ticks(); }));
  box.run(
      "python3 -c 'import os; os.setsid(); os.system(\"trap \\\"\\\" TERM; while echo x >> ticks; do sleep 0.02; "
      "done\")' >/dev/null 2>&1 &");
  CHECK(eventually(ticks));
  box.must("cordon session stop s");
  CHECK_FALSE(ticks());
  box.must("cordon run -- true");
  CHECK(box.must("ls ~/.local/state/cordon/sessions") == "s");
  box.must("cordon run -- bash -c " + shell_quote(ticking));
  CHECK_FALSE(ticks());
}

TEST_CASE("processes outside cannot be signalled, traced or read") {
  Sandbox box;
  const pid_t target = box.background("SECRET_MARK=hush exec sleep 60");
  const std::string read =
      exists("/proc/self") ? fmt::format("cat /proc/{}/environ", target) : fmt::format(kReadEnvironmentOnAMac, target);
  REQUIRE(eventually([&] { return box.out(read).says("hush"); }));
  CHECK_FALSE(box.run(read).says("hush"));
  if (on_linux()) {
    const std::string trace = fmt::format(
        "python3 -c 'import ctypes, sys; sys.exit(ctypes.CDLL(None).ptrace(0x4206, {}, 0, 0) != 0)'", target);
    CHECK_FALSE(box.run(trace));
    CHECK_FALSE(box.run(fmt::format("prlimit --pid {} --nofile=1", target)));
  }
  SKIP_IF(has_gap("signals"));
  CHECK_FALSE(box.run(fmt::format("kill {}", target)));
  // The shell outside shares its process group with the caller.
  CHECK(box.out("cordon-hook exec --session s -- bash -c 'kill -TERM 0'; echo alive").says("alive"));
  CHECK(process_info(target));
  box.must(fmt::format("kill {}", target));
  CHECK(eventually([&] { return !process_info(target); }));
}

TEST_CASE("the host's Unix sockets are out of reach, and the session's own work") {
  Sandbox box("/tmp");
  box.write_profile("default", R"({"files":{"read":[")" + box.outside + R"("]}})");
  if (has_gap("own-sockets")) {
    box.background(listen_unix_script("$OUTSIDE/s", "$OUTSIDE/log"));
    REQUIRE(eventually([&] { return exists(box.outside + "/log"); }));
    CHECK_FALSE(box.run(connect_unix_script("$OUTSIDE/s")));
    CHECK(content_of(box.outside + "/log").empty());
    CHECK(box.out(connect_unix_script("$OUTSIDE/s")));
  }
  SKIP_IF(has_gap("own-sockets"));
  for (const std::string& place : {box.home, box.outside, box.root}) {
    box.background(listen_unix_script(place + "/s", place + "/log"));
    REQUIRE(eventually([&] { return exists(place + "/log"); }));
    CHECK_FALSE(box.run(connect_unix_script(place + "/s")));
    CHECK(content_of(place + "/log").empty());
    CHECK(box.human("allow socket " + place + "/s"));
    CHECK(box.run(connect_unix_script(place + "/s")).text == "hello");
  }
  for (const std::string place : {"$PROJECT", "$TMPDIR"}) {
    box.run(listen_unix_script(place + "/own", place + "/own.log") + " >/dev/null 2>&1 &");
    CHECK(eventually([&] { return box.run(connect_unix_script(place + "/own")).text == "hello"; }));
  }
}

TEST_CASE("another user's socket does not stop root's commands") {
  Sandbox box;
  // Under kernel-shim --no-namespaces, root is the only user that there is.
  SKIP_IF(geteuid() != 0 || !backend_is("linux"));
  box.must("mkdir -m 700 $OUTSIDE/theirs; chown 65534 $OUTSIDE/theirs");
  box.background(listen_unix_script("$OUTSIDE/theirs/s", "$OUTSIDE/log"));
  REQUIRE(eventually([&] { return exists(box.outside + "/log"); }));
  CHECK(box.run("true"));
  CHECK_FALSE(box.run(connect_unix_script("$OUTSIDE/theirs/s")));
  CHECK(box.out(connect_unix_script("$OUTSIDE/theirs/s")));
}

TEST_CASE("a socket that appears in the home during a call is out of reach") {
  Sandbox box;
  box.run("(until [ -e go ]; do sleep 0.02; done; cd ~; " + connect_unix_script("late") +
          "; touch $PROJECT/done) >/dev/null 2>&1 &");
  box.background("cd ~; " + listen_unix_script("late", "log"));
  REQUIRE(eventually([&] { return exists(box.home + "/log"); }));
  box.must("touch go");
  REQUIRE(eventually([&] { return exists(box.project + "/done"); }));
  CHECK(content_of(box.home + "/log").empty());
  CHECK(box.out("cd ~; " + connect_unix_script("late")).text == "hello");
}

TEST_CASE("the host's ports are out of reach, and the session has loopback") {
  Sandbox box;
  box.background(serve_tcp_script("host"));
  REQUIRE(eventually([&] { return content_of(box.project + "/host.port").ends_with('\n'); }));
  CHECK_FALSE(box.run(fetch_tcp_script("host")));
  CHECK_FALSE(exists(box.project + "/host.hits"));
  CHECK(box.out(fetch_tcp_script("host")).text == "hello");
  if (!has_gap("no-network")) {
    CHECK(box.human("allow net localhost:$(cat host.port)"));
    CHECK(box.run("curl -s --http0.9 ${HTTP_PROXY:+-p} http://localhost:$(cat host.port)/ | head -c5").says("hello"));
  }
  SKIP_IF(has_gap("private-places"));
  box.run(serve_tcp_script("earlier") + " 2>/dev/null &");
  CHECK(eventually([&] { return box.run(fetch_tcp_script("earlier")).text == "hello"; }));
  CHECK(box.run(serve_tcp_script("same") + " 2>/dev/null & " + fetch_tcp_script("same")).text == "hello");
}

TEST_CASE("nothing inside has or can gain privileges") {
  SKIP_IF(!on_linux());
  Sandbox box;
  CHECK(box.run("grep -E '^(CapPrm|CapEff|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2 | xargs").text ==
        "0000000000000000 0000000000000000 1 2");
  CHECK_FALSE(
      box.run("umount ~/.ssh; umount -l ~; unshare -Urm umount -l ~/.ssh; cat ~/.ssh/id_test").says("PRIVATE KEY"));
  CHECK_FALSE(box.run("unshare -U true"));
  // Opening is enough to show the right, and changes nothing.
  CHECK_FALSE(box.run(": >> /proc/sys/kernel/core_pattern"));
  SKIP_IF(!backend_is("linux"));
  CHECK(box.out("unshare -U true"));
  CHECK(box.run("exec 2>/dev/null; find /dev -type b; ls /run").text.empty());
  CHECK_FALSE(box.run("ls /proc/1/fd/ /proc/1/root/"));
  box.run("kill -KILL 1; kill -TERM 1; sleep 60 >/dev/null 2>&1 &");
  CHECK(box.status().at("jobs").size() == 1);
}

TEST_CASE("nothing inside can run a verb or reach the supervisor") {
  Sandbox box;
  const std::string socket =
      "cd ~/.local/state/cordon/sessions/s && python3 -c 'import socket; "
      "socket.socket(socket.AF_UNIX).connect(\"control.sock\")'";
  CHECK_SAYS(box.run("cordon allow --session s write $OUTSIDE"), "inside the sandbox");
  CHECK_FALSE(box.run("unset CORDON_SESSION; cordon allow --session s write $OUTSIDE"));
  CHECK_FALSE(box.run(socket));
  CHECK(box.out(socket));
  for (const char* target :
       {"write ~/.local/state/cordon", "read ~/.local/state/cordon/sessions", "write ~/.config/cordon",
        "write $(command -v cordon-hook)", "socket ~/.local/state/cordon/sessions/s/control.sock"}) {
    CHECK_SAYS(box.human(std::string("allow ") + target), "no grant can");
  }
  CHECK(box.status().at("grants").empty());
  CHECK(box.human("allow write ~/.local"));
  box.run("echo x > ~/.local/state/cordon/sessions/s/session.json; mv ~/.local/state ~/.local/old");
  CHECK(box.status().at("grants").size() == 1);
}

}  // namespace cordon::test
