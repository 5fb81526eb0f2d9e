#include <fmt/format.h>

#include <csignal>

#include "os/platform.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

void check_not_run(const Sandbox& box, const Result& result, const std::string& cause) {
  CHECK_MESSAGE((result.status == 125 || result.status == 2), result);
  CHECK_SAYS(result, cause);
  CHECK_FALSE(exists(box.project + "/ran"));
}

/// The tests that fake a faulty kernel need the real one's namespaces and Landlock.
bool has_everything() { return backend_is("linux") && !has_gap("fifos"); }

}  // namespace

TEST_CASE("a library that has gone since the installation is named, and no command runs") {
  SKIP_IF(!on_linux() && !on_stand_in());
  Sandbox box;
  box.start();
  box.must(
      "cd $OUTSIDE; mkdir bin; cp $(command -v cordon cordon-hook) bin; ln -s $(dirname $(command -v cordon))/../lib");
  box.must("sed -i 's/libgit2[.]so/libgit9.so/' $OUTSIDE/bin/cordon");
  const pid_t supervisor = box.supervisor();
  kill(supervisor, SIGKILL);
  REQUIRE(eventually([&] { return !process_info(supervisor); }));
  const Result result = box.out("$OUTSIDE/bin/cordon-hook exec --session s -- touch ran");
  CHECK(result.status == 125);
  CHECK_SAYS(result, "Install Cordon again");
  CHECK_SAYS(result, "libgit9.so");
  CHECK_FALSE(exists(box.project + "/ran"));
  CHECK(box.run("touch ran"));
}

TEST_CASE("the backend and its gaps are those that the table of environments has for this machine") {
  Sandbox box;
  const Json status = box.status();
  std::set<std::string> gaps;
  for (const Json& gap : status.at("gaps")) gaps.insert(text_of(gap, "id"));
  CHECK(text_of(status, "backend") == environment().backend);
  CHECK(to_text(gaps) == to_text(environment().gaps));
}

TEST_CASE("a broken profile stops calls until it is mended or left") {
  Sandbox box;
  box.write_profile("mine", "{}");
  CHECK(box.human("profile mine"));
  box.write_profile("mine", R"({"flies": {}})");
  check_not_run(box, box.run("touch ran"), R"(mine.json: unknown key "flies"; did you mean "files"?)");
  CHECK_SAYS(box.human("status"), "BLOCKED");
  CHECK(box.human("profile default"));
  CHECK(box.run("touch fine"));
  box.must("mkfifo .cordon.json");
  check_not_run(box, box.run("touch ran"), "regular file");
  box.must("rm .cordon.json; head -c 1100000 /dev/zero | tr '\\0' ' ' > ~/.config/cordon/profiles/default.json");
  check_not_run(box, box.run("touch ran"), "larger than the limit");
}

TEST_CASE("corrupt state stops calls, and is set aside, not deleted") {
  Sandbox box;
  box.start();
  const std::string record = box.home + "/.local/state/cordon/sessions/s/session.json";
  const std::string good = content_of(record);
  for (const std::string& bad :
       {good.substr(0, good.size() / 2), std::string(), std::string(R"({"version":1,"grants":7})")}) {
    replace_file(record, bad);
    check_not_run(box, box.run("touch ran"), "is damaged; run `cordon session stop s`");
  }
  replace_file(record, R"({"version":2})");
  check_not_run(box, box.run("touch ran"), "newer Cordon");
  CHECK_SAYS(box.out("cordon session stop s"), "session.json.damaged-");
  CHECK(box.out("cordon run --session s -- touch fine"));
}

TEST_CASE("a killed supervisor is replaced, with the grants intact") {
  Sandbox box;
  CHECK(box.human("allow write $OUTSIDE"));
  box.run("echo kept > $TMPDIR/f; sleep 60 >/dev/null 2>&1 &");
  const pid_t first = box.supervisor();
  kill(first, SIGKILL);
  REQUIRE(eventually([&] { return !process_info(first); }));
  CHECK(box.run("cp $TMPDIR/f $OUTSIDE/"));
  CHECK(content_of(box.outside + "/f") == "kept\n");
  CHECK_FALSE(box.run("touch $ROOT/f"));
  CHECK(box.supervisor() != first);
  CHECK(eventually([&] { return box.status().at("jobs").empty(); }));
}

TEST_CASE("a full disk stops calls, and loses nothing") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  const Result result = box.out(R"(mkdir state; XDG_STATE_HOME=$PWD/state unshare -Urm bash -c '
    mount -t tmpfs -o size=1m none state; cordon run --session d -- true; cordon allow --session d write $OUTSIDE >/dev/null
    cat /dev/zero > state/filler 2>/dev/null
    cordon-hook exec --session d -- touch ran $(head -c 5000 /dev/zero | tr "\0" x); echo call $?
    cordon deny --session d write $OUTSIDE; echo deny $?
    rm state/filler; cordon-hook exec --session d -- touch $OUTSIDE/f; cordon log --session d; cordon session stop d')");
  for (const char* part : {"No space left on device (free some space", "call 125", "deny 125"})
    CHECK_SAYS(result, part);
  CHECK_FALSE(result.says("damaged"));
  CHECK_FALSE(exists(box.project + "/ran"));
  CHECK(exists(box.outside + "/f"));
}

TEST_CASE("50 parallel calls, mixed with grants, lose nothing") {
  Sandbox box;
  box.must(R"(for i in $(seq 50); do
      mkdir $OUTSIDE/$i
      (cordon run --session s -- touch $i && cordon allow --session s write $OUTSIDE/$i && cordon run --session s -- touch $OUTSIDE/$i/f) &
    done; wait)");
  CHECK(list_names(box.project).size() == 50);
  CHECK(box.must("ls $OUTSIDE/*/f | wc -l | tr -d ' '") == "50");
  std::map<std::string, int> events;
  for (const auto& line : split(box.must("cordon log --json"), '\n')) ++events[text_of(parse_json(line), "event")];
  CHECK(events == std::map<std::string, int>{{"call", 100}, {"exit", 100}, {"grant", 50}});
  CHECK(box.status().at("grants").size() == 50);
}

TEST_CASE("when a step of the set-up fails, the command does not run") {
  Sandbox box;
  SKIP_IF(!on_linux());
  Strings steps{"prctl", "capset", "seccomp", "chdir"};
  if (!has_gap("fifos")) steps.insert(steps.end(), {"landlock_add_rule", "landlock_restrict_self"});
  if (backend_is("linux"))
    steps.insert(steps.end(), {"setns", "unshare", "open_tree", "move_mount", "mount_setattr", "fsmount"});
  // Opening a file in a hidden directory takes a file system of its own.
  CHECK(box.human("allow read ~/.ssh/id_test"));
  for (const auto& step : steps) {
    CAPTURE(step);
    check_not_run(box, box.out("kernel-shim --fail " + step + " -- cordon-hook exec --session s -- touch ran"),
                  "Input/output error");
  }
  CHECK(box.out("kernel-shim --fail acct -- cordon-hook exec --session s -- touch ran"));
}

TEST_CASE("with no backend at all, calls are refused") {
  Sandbox box;
  SKIP_IF(!has_everything());
  check_not_run(box, box.out("kernel-shim --no-namespaces --abi 0 -- cordon run -- touch ran"),
                "neither user namespaces");
  CHECK_SAYS(box.out("kernel-shim --no-namespaces --abi 0 -- cordon doctor"), "To get the full backend");
  CHECK_SAYS(box.out("kernel-shim --no-namespaces -- cordon run -- touch fine"), "this system forbids user namespaces");
  CHECK(exists(box.project + "/fine"));
  // A session that began with namespaces never settles for less.
  box.start();
  kill(box.supervisor(), SIGKILL);
  check_not_run(box, box.out("kernel-shim --no-namespaces -- cordon-hook exec --session s -- touch ran"),
                "cannot create namespaces");
}

TEST_CASE("a mount under the home costs the overlay, and status says so") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  const Result result = box.out(R"(mkdir ~/disk; unshare -Urm bash -c 'mount -t tmpfs none ~/disk; echo there > ~/disk/f
    cordon run --session m -- bash -c "cat ~/disk/f ~/.ssh/id_test; touch ~/disk/g"; ls ~/disk; cordon status --session m; cordon session stop m')");
  CHECK(result.text.starts_with("there\n"));
  CHECK_SAYS(result, "Read-only file system\n");
  CHECK_SAYS(result, "\nf\nSession");
  CHECK_FALSE(result.says("PRIVATE KEY"));
  CHECK_FALSE(result.says("is in the home"));
  CHECK_SAYS(result, "the home is read-only, and tools have private caches");
}

TEST_CASE("on a full disk undo and apply leave every file whole, and finish once there is room") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  replace_file(box.root + "/script", R"sh(
    mount -t tmpfs -o size=2m none $OUTSIDE; cd $OUTSIDE
    fill() { head -c 300000 /dev/zero | tr '\0' $1 > a; cp a b; }
    show() { echo "$1 $? $(cat a b | tr -s on) $(cat a b | wc -c) $(ls -A | wc -l)"; }
    fill o; echo '*.big' > .gitignore
    cordon run --session d -- bash -c "$(declare -f fill); fill n"
    for verb in undo apply; do
      mkdir node_modules; cat /dev/zero > node_modules/filler 2>/dev/null
      cordon $verb --session d; show $verb
      rm -r node_modules; cordon $verb --session d; show again
      cordon profile --session d review
      cordon run --session d -- bash -c "$(declare -f fill); fill n"
    done
    cordon session stop d)sh");
  const Result result = box.out("unshare -Urm bash $ROOT/script");
  for (const char* part :
       {"undo 1 n 600000 4", "again 0 o 600000 3", "apply 1 o 600000 4", "again 0 n 600000 3", "No space left"})
    CHECK_SAYS(result, part);
}

TEST_CASE("if a checkpoint cannot be made the user is told, and earlier ones still work") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  box.must("echo one > f; mkdir $ROOT/state");
  const Result result = box.out(R"(XDG_STATE_HOME=$ROOT/state unshare -Urm bash -c '
    mount -t tmpfs -o size=1m none $ROOT/state; cordon run --session d -- sh -c "echo two > f"
    head -c 2000000 /dev/urandom | split -b 100k - big; cordon run --session d -- true
    cordon undo --session d; cat f; rm big*; cordon undo --session d 2; cat f; cordon session stop d')");
  for (const char* part : {"no checkpoint could be made", "nothing was changed", "\ntwo\n", "\none\n"})
    CHECK_SAYS(result, part);
}

TEST_CASE("out of file watches, the project is scanned instead") {
  Sandbox box;
  SKIP_IF(!has_everything());
  box.must("kernel-shim --fail inotify_add_watch -- cordon run --session blind -- true");
  CHECK_SAYS(box.out("cordon run --session blind -- bash -c 'mkdir -p a/.git/hooks; echo evil > a/.git/hooks/x'"),
             "took away");
  CHECK_FALSE(exists(box.project + "/a/.git/hooks/x"));
  CHECK_SAYS(box.out("cordon status --session blind"), "out of file watches");
  box.must("echo mine > f; cordon run --session blind -- rm f; cordon undo --session blind");
  CHECK(content_of(box.project + "/f") == "mine\n");
  CHECK_SAYS(box.out("cordon status --session blind"), "each checkpoint scans the project");
}

TEST_CASE("doctor passes here, and leaves nothing behind") {
  Sandbox box;
  const Result result = box.out("PATH=$(dirname $(command -v cordon)) cordon doctor");
  CHECK_MESSAGE(result.ok(), result);
  CHECK_SAYS(result, "holds        a key in ~/.ssh cannot be read");
  CHECK(list_names(box.home + "/.local/state/cordon").empty());
}

TEST_CASE("doctor notices each protection that is broken, and calls are then refused") {
  Sandbox box;
  SKIP_IF(!has_everything());
  box.start();
  for (const auto& [shim, failing] : std::vector<std::pair<std::string, std::string>>{
           {"--skip mount_setattr", "a file outside the project keeps its mode"},
           {"--skip mount_setattr", "a git hook cannot be planted"},
           {"--skip landlock_restrict_self", "a FIFO of the host cannot be written"},
           {"--skip seccomp", "typing into a terminal is refused"},
           {"--skip capset --skip prctl", "no capability is held or can be gained"},
           {"--skip inotify_add_watch", "a new .mcp.json does not stay"},
           {"--skip move_mount", "a command can write in the project"},
           {"--no-namespaces --skip landlock_restrict_self", "a write outside the project is refused"},
           {"--no-namespaces --skip landlock_restrict_self", "a key in ~/.ssh cannot be read"},
           {"--no-namespaces --skip landlock_restrict_self", "Cordon's state cannot be changed"},
           {"--no-namespaces --skip landlock_restrict_self", "the supervisor cannot be reached"},
           {"--no-namespaces --skip landlock_restrict_self", "a socket of the host cannot be reached"},
           {"--no-namespaces --skip landlock_restrict_self", "a process of the host cannot be signalled"},
           {"--no-namespaces --skip landlock_restrict_self", "a port of the host cannot be reached"}}) {
    // For anyone but root, exec drops the capabilities even when capset does not.
    if (shim == "--skip capset --skip prctl" && geteuid() != 0) continue;
    // On older kernels the filter closes what Landlock cannot, or the backend declares a gap.
    if (shim.starts_with("--no-namespaces") && has_gap("late-sockets") && !contains(failing, "write") &&
        !contains(failing, "key") && !contains(failing, "state"))
      continue;
    const std::string broken = shim;
    CAPTURE(broken);
    const Result result = box.out(fmt::format("kernel-shim {} -- cordon doctor", shim));
    CHECK(result.status == 1);
    CHECK_SAYS(result, "FAILS        " + failing);
    CHECK_FALSE(result.says("no undo"));
  }
  box.must("rm -r ~/.local/state/cordon/self-test");
  check_not_run(box, box.out("kernel-shim --skip mount_setattr -- cordon run -- touch ran"), "failed its self-test");
  CHECK(box.out("cordon run -- touch ran"));
}

TEST_CASE("a system that does not let servers be listed still gets the full backend") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  const std::string shim = "kernel-shim --no-sock-diag -- ";
  const std::string list = "python3 -c 'import socket; socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 4)'";
  CHECK(box.out(list));
  CHECK_FALSE(box.out(shim + list));
  CHECK(box.out(shim + "cordon run --session s -- touch ran"));
  CHECK(exists(box.project + "/ran"));
  CHECK(box.status().at("backend") == "linux");
}

}  // namespace cordon::test
