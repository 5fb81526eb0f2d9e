// What checkpoints keep, and what they survive.

#include <fmt/format.h>

#include <csignal>

#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

const std::string kStore = "~/.local/state/cordon/checkpoints";

void add_ignored_data(const Sandbox& box) {
  box.must("printf 'data/\\n*.db\\nbuild/\\n' > .gitignore");
  box.init_git();
  box.must(
      "mkdir -p data/sub build; echo rows > data/sub/table; head -c 3000000 /dev/urandom > dev.db; echo out > build/o");
}

/// Returns the process that holds it.
pid_t hold_lock(Sandbox& box, const std::string& file) {
  const pid_t holder = box.background(R"(exec python3 -c 'import fcntl, sys, time
file = open(sys.argv[1]); fcntl.flock(file, fcntl.LOCK_EX); open(sys.argv[2], "w"); time.sleep(60)' )" +
                                      file + " $OUTSIDE/locked");
  REQUIRE(eventually([&] { return exists(box.outside + "/locked"); }));
  return holder;
}

}  // namespace

TEST_CASE("ignored data that a call moves or deletes comes back") {
  Sandbox box;
  add_ignored_data(box);
  const std::string state = "cat data/sub/table dev.db | cksum; ls -I build";
  const std::string before = box.must(state);
  SUBCASE("after mv") {
    CHECK(box.run("mv data old; mv build b"));
    CHECK(box.human("undo"));
    CHECK(box.must("cat build/o") == "out");
  }
  SUBCASE("after git clean, which is told that build output does not") {
    CHECK_SAYS(box.run("git clean -qxfd"), "undo cannot bring back ~/project/build:");
    const Result undone = box.human("undo");
    CHECK(undone);
    CHECK_SAYS(undone, "build: dependency and build directories are not kept");
  }
  CHECK(box.must(state) == before);
}

TEST_CASE("data beyond the limits is moved back, or named as lost when the call ends and again by undo") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  add_ignored_data(box);
  box.must("truncate -s 200M data/{a,b,c}; truncate -s 300M huge.db");
  CHECK_SAYS(box.out("cordon run --session s -- true"), "too large");
  CHECK_FALSE(box.run("mkdir x; mv huge.db x/h; mv data x/data").says("cannot bring back ~"));
  CHECK(box.run("mv x/h x/i; echo new > huge.db"));
  CHECK(box.human("undo"));
  CHECK(box.run("mv x/h x/j"));
  CHECK(box.human("undo 2"));
  CHECK(box.run("mv huge.db old.db; echo new > huge.db"));
  CHECK(box.human("undo"));
  CHECK(box.must("stat -c %s huge.db") == "314572800");
  CHECK(box.must("ls data huge.db; ls -d x 2>/dev/null || true") == "huge.db\n\ndata:\na\nb\nc\nsub");
  const Result call = box.run("rm huge.db data/sub/table dev.db");
  const Result undone = box.human("undo");
  CHECK(undone.status == 1);
  CHECK(exists(box.project + "/dev.db"));
  for (const Result& result : {call, undone}) CHECK_SAYS(result, "huge.db");
  SKIP_IF(has_gap("listener"));
  for (const Result& result : {call, undone}) CHECK_SAYS(result, "data/sub/table");
}

TEST_CASE("a project directory that the human has replaced is noticed") {
  Sandbox box;
  box.init_git();
  CHECK(box.run("echo two > file"));
  box.must("cd ~; mv project old; git clone -q old project; echo mine > project/notes");
  CHECK_SAYS(box.run("rm notes"), "has been replaced by another directory");
  CHECK(box.human("undo"));
  CHECK(box.must("cat notes file ~/old/file") == "mine\none\ntwo");
}

TEST_CASE("a store that is damaged or deleted heals, and says what was lost") {
  Sandbox box;
  box.must("echo one > small; head -c 400000 /dev/urandom | tee $OUTSIDE/large > large");
  CHECK(box.run("touch early"));
  box.human("undo --list");
  std::string damage;
  SUBCASE("all files are empty") { damage = "find " + kStore + "/*/objects -type f -exec truncate -s 0 {} +"; }
  SUBCASE("it is gone") { damage = "rm -r " + kStore; }
  SUBCASE("the database is garbage") {
    damage = "head -c 99999 /dev/urandom > $(ls " + kStore + "/*/objects/store.db)";
  }
  SUBCASE("a large content is empty, in a later session") {
    damage = "cordon session stop s; truncate -s 0 " + kStore + "/*/objects/large/*";
  }
  box.must(damage);
  CHECK_SAYS(box.out("cordon run --session s -- rm small large"), "damaged or deleted");
  CHECK(box.human("undo"));
  CHECK(box.must("cat small; cmp large $OUTSIDE/large") == "one");
}

TEST_CASE("a content that has rotted is never restored, and is kept anew") {
  Sandbox box;
  box.must("head -c 400000 /dev/urandom | tee $OUTSIDE/large copy > large");
  CHECK(box.run("echo agent > large"));
  box.human("undo --list");
  box.must("printf rot 1<> $(ls " + kStore + "/*/objects/large/*)");
  const Result refused = box.human("undo");
  CHECK(refused.status == 1);
  CHECK_SAYS(refused, "large: its copy in the checkpoint is damaged");
  CHECK(content_of(box.project + "/large") == "agent\n");
  CHECK(box.human("undo"));
  CHECK(box.out("cmp large $OUTSIDE/large"));
}

TEST_CASE("a file that would fill the store's disk is left out, and the rest is kept") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  box.must("echo one > f; head -c 4000000 /dev/urandom > big; mkdir $ROOT/state");
  const Result result = box.out(R"(XDG_STATE_HOME=$ROOT/state unshare -Urm bash -c '
    mount -t tmpfs -o size=3m none $ROOT/state; cordon run --session d -- sh -c "echo two > f"
    cordon undo --session d; cat f; cordon session stop d')");
  for (const char* part : {"big is too large", "\none\n"}) CHECK_SAYS(result, part);
}

TEST_CASE("checkpoints, undo and apply survive a power cut") {
  Sandbox box;
  SKIP_IF(geteuid() != 0 || !backend_is("linux") || !exists("/dev/loop-control"));
  // A copy of the image has only what the file system has sent to its disk.
  replace_file(box.root + "/script", R"sh(set -e
    truncate -s 64M $ROOT/disk; /sbin/mkfs.ext4 -q $ROOT/disk
    up() { mount -o loop,commit=600,noauto_da_alloc $ROOT/disk $OUTSIDE; }
    cut() {
      echo unsynced > $OUTSIDE/control$1; cp --sparse=always $ROOT/disk $ROOT/copy
      cordon session stop s > /dev/null; cd /; umount -l $OUTSIDE; mv $ROOT/copy $ROOT/disk; up; cd $OUTSIDE/p
      echo "control: $(cat ../control$1 2>/dev/null)."
    }
    up; export XDG_STATE_HOME=$OUTSIDE/state; mkdir $OUTSIDE/p; cd $OUTSIDE/p
    echo old > small; seq 100000 > large; cordon run --session s -- true; sync -f .
    echo mine >> small; echo mine >> large; cordon run --session s -- rm small large; cordon undo --session s --list
    cut 1; cordon undo --session s
    cut 2; echo "undone: $(tail -qn 1 small large | xargs) $(wc -l < large)"
    cordon run --session s -- true; cordon profile --session s review; cordon run --session s -- sh -c 'seq 5 > small'
    sync -f .; cordon apply --session s
    cut 3; echo "applied: $(xargs < small)"; cordon undo --session s; echo "again: $(xargs < small)")sh");
  const Result result = box.out("unshare -m bash $ROOT/script");
  for (const char* part : {"undone: mine mine 100001", "applied: 1 2 3 4 5", "again: old mine"})
    CHECK_SAYS(result, part);
  CHECK_FALSE(result.says("control: unsynced"));
}

TEST_CASE("a call and an undo that wait for the store show progress, and status does not wait") {
  Sandbox box;
  box.must("echo old > f");
  CHECK(box.run("true"));
  for (const char* waiting : {"run --session s -- sh -c 'echo agent > f'", "undo --session s"}) {
    box.must("date >> mine; rm -f $OUTSIDE/*");
    const pid_t holder = hold_lock(box, kStore + "/*/lock");
    box.background(fmt::format("cordon {} > $OUTSIDE/said 2>&1; touch $OUTSIDE/done", waiting));
    CHECK(eventually([&] { return contains(content_of(box.outside + "/said"), "making a checkpoint"); }));
    CHECK(box.human("status"));
    CHECK_FALSE(exists(box.outside + "/done"));
    kill(holder, SIGKILL);
    REQUIRE(eventually([&] { return exists(box.outside + "/done"); }));
  }
  CHECK(box.must("cat f") == "old");
}

TEST_CASE("what the human saves while a call with no listener waits for the copy of a pack is not the call's") {
  Sandbox box;
  box.init_git();
  box.must("git repack -qad; cordon run -- touch earlier; cd " + kStore + "/*/objects/pack; touch $(ls *.pack).part");
  const pid_t holder = hold_lock(box, kStore + "/*/objects/pack/*.part");
  box.background(without_listener() +
                 "cordon run --session s -- touch agents > $OUTSIDE/said 2>&1; touch $OUTSIDE/done");
  CHECK(eventually([&] { return contains(content_of(box.outside + "/said"), "making a checkpoint"); }));
  box.must("echo human > mine");
  kill(holder, SIGKILL);
  REQUIRE(eventually([&] { return exists(box.outside + "/done"); }));
  CHECK(box.must("ls | xargs") == "agents earlier file mine");
  CHECK(box.human("undo"));
  CHECK(box.must("ls | xargs") == "earlier file mine");
}

TEST_CASE("a pack is cloned where the file system can do that, and the clone outlasts a write in place") {
  Sandbox box;
  SKIP_IF(geteuid() != 0 || !backend_is("linux") || !exists("/dev/loop-control") ||
          !box.out("grep -w xfs /proc/filesystems").ok());
  replace_file(box.root + "/script", R"sh(set -e
    truncate -s 320M $ROOT/disk; /sbin/mkfs.xfs -q $ROOT/disk; mount -o loop $ROOT/disk $OUTSIDE
    export XDG_STATE_HOME=$OUTSIDE/state; git init -q
    head -c 30000000 /dev/urandom > big; git -c core.compression=0 add big; git commit -qm big; git repack -qad
    # XFS frees deleted files in the background, so the repository is made elsewhere.
    mkdir $OUTSIDE/p; cp -a .git $OUTSIDE/p; cd $OUTSIDE/p
    used() { sync -f .; df -m --output=used . | tail -n 1; }
    before=$(used); cordon run --session s -- true
    echo "links: $(stat -c %h .git/objects/pack/*.pack), copies: $((($(used) - before) / 20))"
    chmod u+w .git/objects/pack/*; cordon run --session s -- sh -c 'printf xxxxxxxx 1<> $(ls .git/objects/pack/*.pack)'
    git fsck &>/dev/null || echo damaged
    cordon undo --session s > /dev/null; cordon session stop s > /dev/null; git fsck; echo sound)sh");
  CHECK_SAYS(box.out("unshare -m bash $ROOT/script"), "links: 1, copies: 0\ndamaged\nsound");
}

TEST_CASE("the next session, and a terminal, offer the calls of one that has ended") {
  Sandbox box;
  box.must("mkdir src; echo code > src/a");
  box.run("rm -r src; cat ~/.ssh/id_test");
  box.must("cordon session stop s");
  CHECK(box.must("cordon session list") == "No session is live.");
  CHECK_SAYS(box.out("cordon session list --all"), "(ended ");
  for (const auto& [verb, says] : {std::pair("log", "rm -r src"),
                                   {"status", "ENDED"},
                                   {"diff", "No changes are held"},
                                   {"learn", "rofile"},
                                   {"undo --list", "deleted src/a"}}) {
    const Result result = box.out(fmt::format("cordon {}", verb));
    CHECK_MESSAGE((result.ok() && result.says(says)), result);
  }
  box.must("cordon run --session next -- true");
  for (const char* part : {"undo N --session s", "deleted src/a"}) CHECK_SAYS(box.out("cordon undo --list"), part);
  CHECK_SAYS(box.out("cordon undo"), "of an earlier session");
  CHECK(box.must("cat src/a") == "code");
}

TEST_CASE("pruning frees old sessions and deleted projects, and never held changes") {
  Sandbox box;
  SKIP_IF(has_gap("home-layer"));
  box.must(R"(for name in old deleted holding recent; do
      mkdir ~/$name; cd ~/$name; head -c 1000000 /dev/urandom > f
      cordon run --session $name -- sh -c "rm f; [ $name != holding ] || echo held > ~/.rc"; cordon session stop $name
    done; cd ~/.local/state/cordon; rmdir ~/{deleted,holding}
    touch -d '31 days ago' sessions/{old,holding}/*.json* $(grep -l old$ checkpoints/*/project))");
  const std::string left =
      "cd ~/.local/state/cordon; echo $(ls -I s sessions) $(ls checkpoints/*/objects/large/* | wc -l)";
  REQUIRE(box.must(left) == "deleted holding old recent 4");
  SUBCASE("by itself, once a day, with a week's grace for a missing project") {
    box.must("touch -d '2 days ago' ~/.local/state/cordon/pruned");
    box.start();
    CHECK(eventually([&] { return box.out(left).text == "deleted holding recent 2"; }));
  }
  SUBCASE("when asked") {
    CHECK_SAYS(box.out("cordon session prune"), "Removed 2 sessions, and freed 3.");
    CHECK(box.must(left) == "holding recent 1");
  }
  CHECK_SAYS(box.out("cordon diff --session holding"), "+held");
  CHECK(box.out("cd ~/recent; cordon undo && test -s f"));
}

TEST_CASE("a session has one inotify instance") {
  Sandbox box;
  SKIP_IF(!on_linux());
  box.init_git();
  CHECK(box.run("echo two > file; echo x > ~/.rc; true"));
  // Only root may look into the supervisor.
  SKIP_IF(geteuid() != 0 && !box.out(fmt::format("ls /proc/{}/fd", box.supervisor())));
  CHECK(box.must(fmt::format("ls -l /proc/{}/fd | grep -c inotify", box.supervisor())) == "1");
}

}  // namespace cordon::test
