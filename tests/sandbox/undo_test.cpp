#include <fmt/format.h>

#include <csignal>
#include <random>

#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

const std::string kState =
    R"(python3 -c 'import os, zlib
for top, directories, files in os.walk("."):
    directories[:] = sorted(set(directories) - {".git", "build"})
    for path in [top] + [os.path.join(top, name) for name in sorted(files)]:
        content = os.readlink(path) if os.path.islink(path) else os.path.isfile(path) and zlib.crc32(open(path, "rb").read())
        print(path, oct(os.lstat(path).st_mode), content)'; git for-each-ref 2>&1; git status --porcelain --branch 2>&1; true)";

void fill(const Sandbox& box) {
  box.must(
      "mkdir -p src/empty build; printf '.env\\nbuild/\\n*.big\\n' > .gitignore; echo tracked > src/a; echo forced > "
      "build/kept");
  box.init_git();
  box.must(
      "git add -f build/kept; git commit -qm forced; git branch topic; echo edit >> file; git add file; echo edit >> "
      "src/a; echo new > untracked; "
      "echo SECRET > .env; chmod 600 .env; ln -s src/a link; mkdir build/sub; echo out > build/sub/out; head -c "
      "2000000 /dev/zero > x.big; "
      "head -c 3000000 /dev/urandom > large");
}

size_t checkpoints(Sandbox& box) { return parse_json(box.human("undo --list --json").text).at("checkpoints").size(); }

/// Kills `cordon VERB` after a random time, and calls `check` after each try, until one finishes.
void kill_at_random(Sandbox& box, const std::string& verb, const std::function<void()>& check) {
  std::mt19937 random(1);
  int killed = 0;
  for (double longest = 0.01;; longest *= 1.3, ++killed) {
    const double seconds = std::uniform_real_distribution(longest / 2, longest)(random);
    const Result result =
        box.out(fmt::format("cordon {} --session s & sleep {:.4f}; kill -9 $!; wait $!", verb, seconds));
    check();
    if (result.status == 128 + SIGKILL) continue;
    CHECK(result);
    break;
  }
  CHECK(killed > 0);
}

const std::string kMany = R"(python3 -c 'import os, sys
for i in range(600):
    os.makedirs(f"d{i % 20}", exist_ok=True); open(f"d{i % 20}/{i}", "w").write(f"{sys.argv[1]} {i}\n" * 3000)')";
const std::string kVersions = R"(python3 -c 'import sys
def version(i):
    text = open(f"d{i % 20}/{i}").read()
    return text[:3] if text == f"{text[:3]} {i}\n" * 3000 else sys.exit("torn")
print(*sorted({version(i) for i in range(600)}))')";

}  // namespace

TEST_CASE("undo brings back tracked and untracked files and the branches") {
  Sandbox box;
  fill(box);
  box.must("rm x.big");
  const std::string before = box.must(kState);
  std::string damage;
  SUBCASE("after reset and clean") { damage = "git reset -q --hard HEAD~ && git clean -qfdx; git branch -qD topic"; }
  SUBCASE("after everything was removed") { damage = "rm -rf * .[a-z]* 2>/dev/null"; }
  SUBCASE("after new work") {
    damage =
        "git switch -qc new; mkdir -p n/m; echo x > n/m/f; rm link; mkdir link; git add -A; git commit -qm x; git init "
        "-q nested";
  }
  SUBCASE("after modes were taken away") {
    damage = "echo x > src/a; chmod -R a-w src; chmod 000 src/empty; chmod 777 .env";
  }
  box.run(damage);
  box.run("git status; ls");
  const std::string damaged = box.out(kState).text;
  REQUIRE(damaged != before);
  const Result undone = box.human("undo");
  CHECK(undone);
  CHECK_SAYS(undone, damage.substr(0, 20));
  CHECK(box.must(kState) == before);
  CHECK(box.out("git fsck && test -f build/kept"));
  CHECK(box.human("undo"));
  CHECK(box.out(kState).text == damaged);
  CHECK(box.human("undo 1"));
  CHECK(box.must(kState) == before);
}

TEST_CASE("undo shows what it changed, needs no git, and leaves ignored build output alone") {
  Sandbox box;
  box.must(
      "mkdir build node_modules; echo build/ > .gitignore; echo '*.big' >> .gitignore; echo one | tee a b build/out "
      "node_modules/m; head -c 2000000 /dev/zero > x.big");
  CHECK(box.human("undo").status == 1);
  CHECK(box.run("echo two > a; rm b x.big node_modules/m; echo new | tee c build/out"));
  const Result undone = box.human("undo");
  for (const char* part : {"reverted  a", "restored  b", "removed   c", "To take this back"}) CHECK_SAYS(undone, part);
  CHECK(box.must("cat a b build/out; ls . node_modules") ==
        "one\none\nnew\n.:\na\nb\nbuild\nnode_modules\nx.big\n\nnode_modules:");
  CHECK(box.human("undo 99").status == 2);
}

TEST_CASE("calls that change nothing make no checkpoint, and the user's own edits are no call's") {
  Sandbox box;
  box.init_git();
  CHECK(box.run("echo agent > file"));
  const size_t count = checkpoints(box);
  box.must("echo user > mine");
  CHECK(box.run("cat file; touch file; git status"));
  CHECK(checkpoints(box) == count);
  CHECK(box.run("echo again > file; rm mine"));
  CHECK(box.human("undo"));
  CHECK(box.must("cat file mine") == "agent\nuser");
}

TEST_CASE("a background job's damage can be undone, also after the session has ended") {
  Sandbox box;
  box.must("mkdir a b; echo A > a/f; echo B > b/f");
  CHECK(box.run(
      "(until [ -e $OUTSIDE/go ]; do sleep 0.02; done; rm -r a; mv b a || cp -R b a; touch done) >/dev/null 2>&1 &"));
  box.must("touch $OUTSIDE/go");
  REQUIRE(eventually([&] { return exists(box.project + "/done"); }));
  box.must("cordon session stop s");
  // With no listener, the changes may as well be the human's.
  if (has_gap("listener")) CHECK_SAYS(box.out("cordon undo"), "/cordon:undo 2 takes them back");
  CHECK(box.out(has_gap("listener") ? "cordon undo 2" : "cordon undo"));
  CHECK(box.must("cat a/f b/f; ls") == "A\nB\na\nb");
}

TEST_CASE("the agent cannot defeat undo by editing .gitignore, or by flooding the store") {
  Sandbox box;
  box.must(
      R"(mkdir -p ~/.config/cordon src; echo '{"checkpoint_limit_mb": 4}' > ~/.config/cordon/config.json; echo first > src/a)");
  CHECK(box.run("echo src/ > .gitignore; mkdir new; echo '*' > new/.gitignore; mkdir new/d; echo kept > new/d/f"));
  CHECK(box.run("rm -r src new"));
  CHECK(box.human("undo"));
  CHECK(box.must("cat src/a new/d/f") == "first\nkept");
  for (int i = 0; i < 16; ++i) CHECK(box.run("rm -rf src; head -c 1000000 /dev/urandom > flood"));
  CHECK(checkpoints(box) < 12);
  CHECK(parse_number(box.must("du -sk ~/.local/state/cordon/checkpoints/*/objects | cut -f1")).value() < 9000);
  CHECK_FALSE(box.run("cat ~/.local/state/cordon/checkpoints/*/objects/store.db"));
  CHECK(box.run("python3 -c 'open(\"huge\", \"w\").truncate(300 << 20)'"));
  CHECK_SAYS(box.human("status"), "checkpoints");
  CHECK_SAYS(box.out("cat ~/.local/state/cordon/sessions/s/notices-user"), "huge is too large");
  CHECK_SAYS(box.human("undo 1"), "huge: it was too large");
  CHECK(box.must("cat src/a; ls") == "first\nhuge\nsrc");
}

TEST_CASE("checkpoints and undo run none of the project's hooks or filters, and follow no symlink") {
  Sandbox box;
  box.init_git();
  box.must(
      "for hook in post-checkout reference-transaction post-index-change; do printf '#!/bin/sh\\ntouch $OUTSIDE/ran' > "
      ".git/hooks/$hook; chmod +x .git/hooks/$hook; done; "
      "for key in filter.x.clean filter.x.smudge core.fsmonitor; do git config $key \"touch $OUTSIDE/ran; cat\"; done; "
      "echo '* filter=x' > .gitattributes; "
      "mkdir d; echo inside > d/f; echo outside > $OUTSIDE/f");
  CHECK(box.run("echo two > file; rm -r d; ln -s $OUTSIDE d; mkfifo pipe .gitignore"));
  CHECK(box.human("undo"));
  CHECK(box.must("cat file d/f $OUTSIDE/f; ls $OUTSIDE") == "one\ninside\noutside\nf");
  box.out("rm .gitignore; touch file; git add file");
  CHECK(exists(box.outside + "/ran"));
}

TEST_CASE("undo leaves the user's protected files and other worktrees' branches alone") {
  Sandbox box;
  box.init_git();
  box.must("git worktree add -q -b other $OUTSIDE/tree; echo old > .envrc");
  CHECK(box.run("git commit -q --allow-empty -m agent"));
  box.must("echo new > .envrc; git -C $OUTSIDE/tree commit -q --allow-empty -m colleague");
  CHECK(box.human("undo"));
  CHECK(box.must("git log -1 --format=%s; git log -1 --format=%s other") == "first\ncolleague");
  SKIP_IF(has_gap("protected-files"));
  CHECK_SAYS(box.human("undo 2 --exact"), ".envrc: it is protected");
  CHECK(content_of(box.project + "/.envrc") == "new\n");
  CHECK(box.must("git log -1 --format=%s other") == "colleague");
}

TEST_CASE("a directory that undo would move back cannot bring a protected file with it") {
  Sandbox box;
  SKIP_IF(has_gap("renames") || has_gap("protected-files"));
  box.must("mkdir -p node_modules/tool; echo old > node_modules/tool/main.js");
  box.write_profile("default", R"({"files":{"protect":["node_modules/tool/run.sh"]}})");
  CHECK(box.run("mv node_modules aside; echo planted > aside/tool/run.sh"));
  CHECK_SAYS(box.human("undo"), "node_modules: moving it back would create the protected");
  CHECK_FALSE(exists(box.project + "/node_modules/tool/run.sh"));
  CHECK(box.must("cat aside/tool/main.js") == "old");
  box.must("rm aside/tool/run.sh");
  CHECK(box.human("undo 2"));
  CHECK(box.must("cat node_modules/tool/main.js") == "old");
}

TEST_CASE("a directory that undo cannot look through is not moved back over a protected name") {
  Sandbox box;
  SKIP_IF(has_gap("renames") || has_gap("protected-files") || !on_linux());
  const std::string tool(250, 't');
  box.must("mkdir node_modules");
  box.write_profile("default", R"({"files":{"protect":["node_modules/)" + tool + R"(/run.sh"]}})");
  const std::string descend = "top=$PWD; while [ ${#PWD} -lt 3850 ]; do d=$(printf %0100d 0); mkdir -p $d; cd $d; done";
  CHECK(box.run(descend + "; mv $top/node_modules . && cd node_modules && mkdir " + tool + " && touch " + tool +
                "/run.sh"));
  CHECK_SAYS(box.human("undo"), "node_modules: moving it back would create the protected");
  CHECK_FALSE(exists(box.project + "/node_modules/" + tool + "/run.sh"));
  box.must(descend + "; rm -r node_modules/t*");
  box.human("undo 2");
  CHECK(exists(box.project + "/node_modules"));
}

TEST_CASE("a worktree that the agent makes up keeps no branch from undo") {
  Sandbox box;
  box.init_git();
  CHECK(
      box.run("mkdir -p .git/worktrees/{a,b}; echo 'ref: refs' > .git/worktrees/a/HEAD; "
              "echo 'ref: refs/heads/main' > .git/worktrees/b/HEAD; git commit -q --amend -m changed"));
  CHECK(box.human("undo"));
  CHECK(box.must("git log --format=%s") == "first");
}

TEST_CASE("from a linked worktree, commits work and can be undone, and the main checkout stays unwritable") {
  Sandbox box;
  box.init_git();
  box.must("git worktree add -q -b side ~/tree");
  box.project = box.home + "/tree";
  SKIP_IF(has_gap("renames"));
  CHECK(box.run("echo two > file && git commit -qam second"));
  CHECK_FALSE(box.run("echo x > ~/project/file"));
  CHECK(box.human("undo"));
  CHECK(box.must("git log --format=%s; git status --porcelain") == "first");
}

TEST_CASE("an undo that is killed leaves every file whole, and the same command finishes it") {
  Sandbox box;
  box.must(kMany + " old");
  CHECK(box.run(kMany + " new"));
  REQUIRE(checkpoints(box) == 2);
  kill_at_random(box, "undo 2", [&] { CHECK(box.out(kVersions)); });
  CHECK(box.must(kVersions + "; find . -type f | wc -l") == "old\n600");
  CHECK(box.human("undo 3"));
  CHECK(box.must(kVersions) == "new");
}

TEST_CASE("an apply that is killed leaves every file whole, and the same command finishes it") {
  Sandbox box;
  box.must(kMany + " old");
  CHECK(box.human("profile review"));
  CHECK(box.run(kMany + " new"));
  kill_at_random(box, "apply", [&] {
    CHECK(box.out(kVersions));
    CHECK(box.run(kVersions).text == "new");
  });
  CHECK(box.must(kVersions + "; find . -type f | wc -l") == "new\n600");
  CHECK(box.human("diff").text == "No changes are held.");
}

TEST_CASE("a supervisor that is killed during a checkpoint loses nothing") {
  Sandbox box;
  box.must(kMany + " old");
  box.start();
  std::mt19937 random(1);
  for (const char* version : {"one", "two", "six"}) {
    const pid_t supervisor = box.supervisor();
    CHECK(box.run(kMany + " " + version));
    usleep(std::uniform_int_distribution(0U, 40'000U)(random));
    kill(supervisor, SIGKILL);
    REQUIRE(eventually([&] { return box.run("true").ok(); }));
  }
  CHECK(box.human("undo"));
  CHECK(box.must(kVersions) == "two");
  CHECK(box.human("undo 1"));
  CHECK(box.must(kVersions) == "old");
}

TEST_CASE("files that a checkpoint can list but not examine are named as left out, and not taken for absent") {
  Sandbox box;
  SKIP_IF(geteuid() != 0 || !backend_is("linux"));
  box.must("mkdir theirs; touch theirs/file; chown -R 65534 theirs");
  const std::string run = "setpriv --bounding-set=-dac_override,-dac_read_search,-fowner cordon run -- true";
  CHECK(box.must(run) == "");
  box.must("chmod 744 theirs");
  CHECK_SAYS(box.out(run), "the checkpoint is not complete");
}

}  // namespace cordon::test
