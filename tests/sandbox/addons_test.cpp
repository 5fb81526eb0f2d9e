#include <fmt/format.h>

#include "os/platform.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

std::string enforcer_of(Sandbox& box, const std::string& limit) {
  const Json limits = box.status().at("limits");
  for (const Json& each : limits) {
    if (each.at("limit") == limit) return text_of(each, "by");
  }
  return "";
}

}  // namespace

TEST_CASE("process-control opens signals mid-session and nothing else, and dropping it closes them") {
  Sandbox box;
  SKIP_IF(has_gap("signals"));
  const pid_t other = box.background("SECRET=marker exec sleep 600");
  const std::string probe = fmt::format("python3 -c 'import os; os.kill({}, 0)'", other);
  CHECK_FALSE(box.run(probe));
  CHECK_SAYS(box.human("profile +process-control"), "commands can stop any process of yours");
  CHECK(box.run(probe));
  CHECK_FALSE(box.run(fmt::format("cat /proc/{0}/environ /proc/{0}/root$HOME/.ssh/id_test", other)).says("marker"));
  CHECK_FALSE(box.run(fmt::format("cat /proc/{}/root$HOME/.ssh/id_test", other)).says("PRIVATE"));
  box.run(fmt::format("touch /proc/{}/root$OUTSIDE/f", other));
  CHECK_FALSE(exists(box.outside + "/f"));
  if (backend_is("linux")) CHECK_FALSE(box.run("test -w /proc/sys/kernel/core_pattern"));
  const auto job = static_cast<pid_t>(parse_number(box.run("sleep 600 >/dev/null 2>&1 & echo $!").text).value());
  CHECK(box.status().at("jobs").size() == 1);
  CHECK(box.human("profile -process-control"));
  CHECK_FALSE(box.run(probe));
  CHECK(box.human("profile +process-control"));
  CHECK(box.run(fmt::format("kill {}", other)));
  CHECK(eventually([&] { return !process_info(other); }));
  box.must("cordon session stop s");
  CHECK(eventually([&] { return !process_info(job); }));
}

TEST_CASE("the docker add-on opens its socket, and says what that means") {
  Sandbox box;
  SKIP_IF(has_gap("own-sockets"));
  box.must("mkdir -p ~/.docker/run; echo LOGIN > ~/.docker/config.json");
  // Only the test's own socket.
  CHECK(box.human("deny socket /var/run/docker.sock"));
  box.background("cd ~/.docker/run; " + listen_unix_script("docker.sock", "$ROOT/hits"));
  REQUIRE(eventually([&] { return exists(box.root + "/hits"); }));
  const std::string connect = connect_unix_script(box.home + "/.docker/run/docker.sock");
  CHECK_FALSE(box.run(connect));
  CHECK_SAYS(box.human("profile +docker"), "full access to this machine");
  CHECK(box.run(connect).text == "hello");
  CHECK(content_of(box.root + "/hits") == "hit\n");
  CHECK_FALSE(box.run("cat ~/.docker/config.json").says("LOGIN"));
}

TEST_CASE("offline and open-network change the verdicts") {
  Sandbox box;
  CHECK(box.human("why net pypi.org"));
  CHECK_FALSE(box.human("why net a.test"));
  CHECK(box.human("profile +open-network"));
  CHECK(box.human("why net a.test"));
  CHECK_FALSE(box.human("why net 192.168.1.1"));
  CHECK(box.human("profile +offline"));
  CHECK(box.status().at("hosts").empty());
}

TEST_CASE("browser, debug and gpu open what is closed without them") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  // With no arguments the kernel answers EFAULT, and the filter EPERM.
  const std::string perf = R"(python3 -c 'import ctypes, platform
c = ctypes.CDLL(None, use_errno=True); c.syscall({"x86_64": 298}.get(platform.machine(), 241), 0, 0, 0, 0, 0); print(ctypes.get_errno())')";
  CHECK_FALSE(box.run("unshare -U true"));
  CHECK(box.run(perf).text == "1");
  CHECK(box.human("profile +browser +debug"));
  CHECK(box.run("unshare -U true"));
  CHECK(box.run(perf).text == box.must(perf));
  CHECK_FALSE(box.run("unshare -Um --propagation unchanged true"));

  // /dev/zero stands in for a graphics card.
  const Result result =
      box.out(R"(mkdir $ROOT/dev; unshare -Urm bash -ec 'mount -t tmpfs -o mode=755 none $ROOT/dev; mkdir $ROOT/dev/dri
    for d in null zero urandom; do touch $ROOT/dev/$d; mount --bind /dev/$d $ROOT/dev/$d; done
    touch $ROOT/dev/dri/card0; mount --bind /dev/zero $ROOT/dev/dri/card0; mount --rbind $ROOT/dev /dev
    try() { cordon run --session g -- head -c 3 /dev/dri/card0 2>/dev/null | wc -c; }
    try; cordon profile --session g +gpu >/dev/null; try; cordon session stop g')");
  CHECK_MESSAGE(result.text.starts_with("0\n3\n"), result);
}

TEST_CASE("strict runs toolchains from the home, and tool configuration works without its tokens") {
  Sandbox box;
  box.must(
      R"(for d in .nvm/v1/bin .pyenv/shims .cargo/bin; do mkdir -p ~/$d; printf '#!/bin/sh\necho ran' > ~/$d/tool; chmod +x ~/$d/tool; done
    echo 'token = "TOKEN"' > ~/.cargo/credentials.toml; printf 'save-exact=true\n//a.test/:_authToken=TOKEN\n' >> ~/.npmrc
    mkdir -p ~/.config/pip; printf '[global]\nindex-url = https://me:TOKEN@a.test/\n' > ~/.config/pip/pip.conf)");
  const std::string show =
      "cat ${NPM_CONFIG_USERCONFIG:-~/.npmrc} ${PIP_CONFIG_FILE:-~/.config/pip/pip.conf} ~/.npmrc "
      "~/.cargo/credentials.toml";
  const Result seen = box.run(show);
  CHECK_SAYS(seen, "save-exact=true\n[global]\nindex-url = https://a.test/");
  CHECK_FALSE(seen.says("TOKEN"));
  CHECK(box.human("allow read ~/.npmrc"));
  CHECK_SAYS(box.run(show), "_authToken=TOKEN");
  SKIP_IF(has_gap("protected-files"));
  CHECK(box.human("revoke all"));
  CHECK(box.human("profile strict"));
  CHECK(box.run("~/.nvm/v1/bin/tool; ~/.pyenv/shims/tool; ~/.cargo/bin/tool").text == "ran\nran\nran");
  CHECK_FALSE(box.run(show).says("TOKEN"));
}

TEST_CASE("limits hold, and status says by what") {
  Sandbox box;
  const std::string allocate = "python3 -c 'x = b\"x\" * (300 << 20)'";
  const std::string spawn =
      "python3 -c 'import subprocess as s; exit(any([p.wait() for p in [s.Popen([\"sleep\", \"1.5\"]) for _ in "
      "range(40)]]))'";
  const std::string fill = "head -c 3000000 /dev/zero > $TMPDIR/big";
  CHECK(box.run(fmt::format("{} && {} && {} && rm $TMPDIR/big", allocate, spawn, fill)).text.empty());
  box.write_profile("small", R"({"limits": {"memory_mb": 150, "processes": 20, "temp_mb": 2}})");
  CHECK(box.human("profile +small"));
  CHECK_SAYS(box.human("status"), "temp_mb 2, by watching");
  if (enforcer_of(box, "memory_mb") != "nothing") CHECK_FALSE(box.run(allocate));
  CHECK_FALSE(box.run(spawn));
  CHECK(eventually([&] { return box.status().at("jobs").empty(); }));
  CHECK_SAYS(box.run(fill), "refused to use more than 2 MiB of temp space (limits.temp_mb)");
  CHECK(box.run("rm $TMPDIR/big").text.empty());
  CHECK_SAYS(box.human("log --denied"), "limits.temp_mb");
}

TEST_CASE("the supervisor does not grow with its calls, and 20 sessions run side by side") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  box.start();
  const pid_t pid = box.supervisor();
  const auto after = [&](int calls) {
    box.must(fmt::format("for i in $(seq {}); do cordon-hook exec --session s -- /bin/true; done; sleep 1.3", calls));
    return split(box.must(fmt::format(R"(cd /proc/{0}; ls -l fd | grep -vc mnt:
      cat /proc/$(cut -d' ' -f1 task/{0}/children)/mounts | wc -l; awk '/RssAnon/ {{ print $2 }}' status
      ls -l fd | grep -c mnt:)",
                                      pid)),
                 '\n');
  };

  const Strings early = after(100);
  // The supervisor looks for servers only during a call that lasts, and must open nothing for that.
  CHECK(box.run("sleep 0.5"));
  const Strings late = after(environment_value("CORDON_TEST_FULL").empty() ? 400 : 9900);
  CHECK_MESSAGE(late.at(0) == early.at(0), box.must(fmt::format("ls -l /proc/{}/fd", pid)));
  CHECK(late.at(1) == early.at(1));
  // One mount namespace is the session's. The other, which is kept for the next call, goes when a mount changes.
  CHECK(parse_number(late.at(3)).value() <= 2);
  // 256 kB is the allocator's own slack. AddressSanitizer keeps all that is freed.
  if (environment_value("CORDON_TEST_PRESET") != "sanitize")
    CHECK(parse_number(late.at(2)).value() <= parse_number(early.at(2)).value() + 256);
  box.must(R"(for i in $(seq 20); do
      cordon run --session m$i -- bash -c "echo $i > ~/.mine; until [ \$(ls | wc -l) -ge 20 ]; do touch at$i; sleep 0.1; done; cp ~/.mine at$i" &
    done; wait)");
  CHECK(box.must("cat at* | sort -u | wc -l") == "20");
}

}  // namespace cordon::test
