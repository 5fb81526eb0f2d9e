// What only the Seatbelt backend has to get right. It runs on a Mac, and on the stand-in for one.

#include <fmt/format.h>

#include <csignal>

#include "os/path.hpp"
#include "os/platform.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

std::string user_temp(const Sandbox& box) {
  return box.must(on_stand_in() ? "cd -P /usr/bin/stand-in/T; pwd" : "cd -P \"$(getconf DARWIN_USER_TEMP_DIR)\"; pwd");
}

void start_host_server(Sandbox& box) {
  box.background(serve_tcp_script("host"));
  REQUIRE(eventually([&] { return content_of(box.project + "/host.port").ends_with('\n'); }));
}

std::string talk_to_own_server(const std::string& name) {
  return serve_tcp_script(name) + " 2>/dev/null & trap 'kill $!' EXIT; " + fetch_tcp_script(name);
}

Json doctor_row(const Sandbox& box, const std::string& what) {
  const Json report = parse_json(box.out("cordon doctor --json").text);
  for (const Json& row : report.at("checks")) {
    if (row.at("check") == what) return row.at("result");
  }
  return nullptr;
}

}  // namespace

TEST_CASE("a directory cannot be cloned to get at the hidden files below it") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  box.must("mkdir -p ~/.config/gh; echo TOKEN > ~/.config/gh/hosts.yml; echo text > ~/notes");
  box.run("cordon probe clone $ROOT/home/.config");
  CHECK_FALSE(exists(box.project + "/cloned"));
  CHECK(box.run("cordon probe clone ~/notes; cat cloned; rm cloned").text == "done\ntext");
  CHECK(box.must("cordon probe clone ~/.config; cat cloned/gh/hosts.yml") == "done\nTOKEN");
}

TEST_CASE("the per-user temp directory takes only mktemp's names, and xcrun has a cache of its own") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  const std::string temp = user_temp(box);
  const std::string unique = random_hex(5);
  for (const std::string& name : {"xcrun_db-" + unique, "socket-" + unique, "com.apple.launchd." + unique}) {
    CHECK_FALSE(box.run(fmt::format("echo x > {}/{}", temp, name)));
    CHECK_FALSE(exists(join_path(temp, name)));
    box.must(fmt::format("echo x > {0}/{1}; rm {0}/{1}", temp, name));
  }
  CHECK(box.run(fmt::format("mkdir {0}/tmp.{1} && touch {0}/tmp.{1}/f && rm -r {0}/tmp.{1}", temp, unique)));
  CHECK(box.run(fmt::format("f={}/$DIRHELPER_USER_DIR_SUFFIX/{}; touch $f && rm $f", temp, unique)));
  CHECK(box.run("echo x > $xcrun_db && cat $TMPDIR/xcrun_db").text == "x");
}

TEST_CASE("litter in /tmp neither grows the profile nor stops calls") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  const std::string litter = "/tmp/claude-" + random_hex(4);
  const std::string lines = "cordon policy show --session s | wc -l";
  box.start();
  const std::string before = box.must(lines);
  box.must(fmt::format("for i in $(seq 2100); do echo private > {}-$i; done", litter));
  CHECK(box.run("true"));
  CHECK_FALSE(box.run("cat " + litter + "-7").says("private"));
  CHECK(box.must(lines) == before);
  CHECK(box.must("cordon run -- echo fresh") == "fresh");
  box.must("rm " + litter + "-*");
}

TEST_CASE("a project of many directories costs the supervisor no descriptors and no scans") {
  SKIP_IF(!on_stand_in());
  Sandbox box;
  box.must("mkdir -p node_modules/{1..60}/{1..100}");
  box.run("echo 'gitdir: /tmp' > node_modules/60/100/.git");
  CHECK_FALSE(exists(box.project + "/node_modules/60/100/.git"));
  const pid_t supervisor = box.supervisor();
  CHECK(parse_number(box.must(fmt::format("ls /proc/{}/fd | wc -l", supervisor))) < 100);
  CHECK_SAYS(box.out(fmt::format("awk '/open files/ {{ print $4 <= 10240 }}' /proc/{}/limits", supervisor)), "1");
  CHECK_FALSE(box.human("status").says("scan"));
}

TEST_CASE("a protected name that comes in with a directory is taken away, and the human's own new one stays") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  box.must("mkdir old");
  box.run("sleep 600 >/dev/null 2>&1 &");
  box.must("mkdir -p fresh/deep; echo mine | tee .envrc old/.envrc fresh/deep/.envrc");
  CHECK_SAYS(box.run("mkdir -p $XDG_CACHE_HOME/new; echo evil > $XDG_CACHE_HOME/new/.envrc; mv $XDG_CACHE_HOME/new ."),
             "took away");
  CHECK_FALSE(exists(box.project + "/new/.envrc"));
  CHECK(box.must("cat .envrc old/.envrc fresh/deep/.envrc") == "mine\nmine\nmine");
  box.run(
      "cd $XDG_CACHE_HOME; for i in $(seq 20); do mkdir d $PROJECT/n$i; echo evil > d/.envrc; mv d $PROJECT/n$i; done");
  CHECK(box.must("ls -d n*/d | wc -l; find n[0-9]* -name .envrc") == "20");
  box.must("mkdir free");
  box.run("mv free $XDG_CACHE_HOME; echo evil > $XDG_CACHE_HOME/free/.envrc; mv $XDG_CACHE_HOME/free .");
  CHECK_FALSE(exists(box.project + "/free/.envrc"));
}

TEST_CASE("what a call has planted is taken away even if FSEvents reports it after the call") {
  SKIP_IF(!on_stand_in());
  Sandbox box;
  box.init_git();
  box.start();
  {
    const StandInFault late("late events");
    box.run("echo /tmp > .git/commondir");
    REQUIRE(exists(box.project + "/.git/commondir"));
    box.must("mkdir -p mine/.claude; echo {} > mine/.claude/settings.json");
  }
  CHECK(eventually([&] { return !exists(box.project + "/.git/commondir"); }));
  box.run("true");
  CHECK(exists(box.project + "/mine/.claude/settings.json"));
}

TEST_CASE("a locked file defeats neither the guard nor undo") {
  SKIP_IF(!backend_is("seatbelt") || (on_stand_in() && geteuid() != 0));
  Sandbox box;
  const std::string lock = on_stand_in() ? "chattr +i" : "chflags uchg";
  box.init_git();
  CHECK(box.run("git init -q $XDG_CACHE_HOME/r; cd $XDG_CACHE_HOME; echo evil > r/.git/hooks/update; " + lock +
                " r/.git/hooks/update r/.git/hooks && mv r $PROJECT"));
  CHECK_FALSE(exists(box.project + "/r/.git/hooks/update"));
  CHECK(box.run("echo two > file; mkdir d; echo x > d/new; " + lock + " file d/new d"));
  CHECK_FALSE(box.out("rm -f d/new"));
  CHECK(box.human("undo"));
  CHECK(content_of(box.project + "/file") == "one\n");
  CHECK_FALSE(exists(box.project + "/d"));
}

TEST_CASE("where Seatbelt cannot be shown to close the host's ports, a call opens none but earlier servers'") {
  SKIP_IF(!on_stand_in());
  Sandbox box;
  box.start();
  start_host_server(box);
  CHECK(box.run(talk_to_own_server("first")).text == "hello");
  box.run(serve_tcp_script("earlier") + " 2>/dev/null & until [ -s earlier.port ]; do sleep 0.02; done");
  for (const std::string name : {"remote", "netstat"}) {
    const StandInFault fault(name);
    CHECK_FALSE(box.run(fetch_tcp_script("host")));
    CHECK_FALSE(exists(box.project + "/host.hits"));
    CHECK_FALSE(box.run(talk_to_own_server(name)));
    CHECK(box.run("echo once >> " + name + ".runs; " + fetch_tcp_script("earlier")).text == "hello");
    CHECK(content_of(join_path(box.project, name + ".runs")) == "once\n");
  }
  const StandInFault fault("remote");
  CHECK(doctor_row(box, "a command can connect to its own server") == "limited");
  CHECK(box.human("allow net 'localhost:*'"));
  CHECK(box.run(talk_to_own_server("granted")));
  CHECK(box.run(fetch_tcp_script("host")).text == "hello");
}

TEST_CASE("strict opens no port that a job did not listen on before") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  CHECK(box.human("profile strict"));
  CHECK_FALSE(box.run(talk_to_own_server("own")));
  CHECK_FALSE(exists(box.project + "/own.hits"));
  CHECK(box.out(talk_to_own_server("free")).text == "hello");
}

TEST_CASE("a refusal that the command keeps to itself is explained from the system log") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  start_host_server(box);
  const auto told_later = [&](const std::string& script, const std::string& words) {
    CHECK_FALSE(box.run("exec 2>/dev/null; " + script).says(words));
    CHECK_MESSAGE(eventually([&] { return box.run("true").says(words); }), words);
  };
  told_later("echo x > $OUTSIDE/f", "/cordon:allow write " + box.outside + "/f");
  told_later("cat ~/.ssh/id_test", "refused to read ~/.ssh/id_test");
  told_later(fetch_tcp_script("host"), "/cordon:allow net localhost:" + box.must("cat host.port"));
  if (on_stand_in()) told_later("ipcmk -Q", "ipc-sysv-msg");

  const pid_t supervisor = box.supervisor();
  const auto stream = static_cast<pid_t>(parse_number(box.must(fmt::format("pgrep -x -P {} log", supervisor))).value());
  kill(supervisor, SIGKILL);
  CHECK(eventually([&] { return !process_info(stream); }));
}

TEST_CASE("a look at other processes, which git takes in passing, is not given as the cause of a failure") {
  SKIP_IF(!on_stand_in());
  Sandbox box;
  CHECK_FALSE(box.run(fmt::format("exec 2>/dev/null; ipcmk -Q; cat /proc/{}/stat", getpid())));
  Result told;
  CHECK(eventually([&] { return (told = box.run("true")).says("ipc-sysv-msg"); }));
  CHECK_FALSE_MESSAGE(told.says("process-info"), told);
}

TEST_CASE("a Seatbelt that fails open refuses every call, and doctor says where") {
  SKIP_IF(!on_stand_in());
  for (const auto& [name, trial] : Variables{{"file-clone", "a directory with a secret below it cannot be cloned"},
                                             {"process-info*", "another process's arguments"},
                                             {"sandbox_check", "a job that outlives its call is found"},
                                             {"late events", "FSEvents reports a change"}}) {
    const Sandbox box;
    const StandInFault fault(name);
    const Result result = box.out("cordon run -- touch ran");
    CHECK(result.status == 125);
    CHECK_MESSAGE(result.says("FAILS        " + trial), result);
    CHECK_FALSE(exists(box.project + "/ran"));
  }
  CHECK(Sandbox().out("cordon run -- true"));
}

TEST_CASE("doctor's JSON says what a report needs, and not whose machine it is") {
  const Sandbox box;
  const std::string text = box.out("cordon doctor --quick --json").text;
  const Json report = parse_json(text);
  CHECK(report.at("ok") == true);
  CHECK(text_of(report, "system") == box.must("uname -srm"));
  CHECK("cordon " + text_of(report, "cordon") == box.must("cordon --version"));
  CHECK_FALSE(text_of(report, "mechanisms").empty());
  CHECK(report.at("limits").is_array());
  const std::string broken =
      box.out("mkdir ~/taken; touch ~/taken/cordon; XDG_STATE_HOME=~/taken cordon doctor --json").text;
  CHECK(contains(broken, "~/taken"));
  CHECK_FALSE(contains(broken, box.home));
}

}  // namespace cordon::test
