// What the agent leaves behind for the human's own git to follow.

#include "support/environment.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

/// A shell command that writes a program which leaves $OUTSIDE/ran.
std::string plant(const std::string& path) {
  return fmt::format(
      R"(mkdir -p $(dirname {0}) && printf '#!/bin/sh\ntouch %s/ran\ncat\n' $OUTSIDE > {0} && chmod +x {0})", path);
}

bool planted_has_run(const Sandbox& box) { return box.out("rm $OUTSIDE/ran").ok(); }

/// Runs the test with the system's git, and in a full run with the newest too.
void choose_git(Sandbox& box) {
  const std::string newest = environment_value("CORDON_TEST_NEW_GIT");
  SUBCASE("the system's git") {}
  if (!newest.empty()) {
    SUBCASE("the newest git") {
      box.variables = {"PATH=" + newest + "/bin:" + environment_value("CORDON_TEST_PATH"),
                       "GIT_EXEC_PATH=" + newest + "/libexec/git-core",
                       "GIT_TEMPLATE_DIR=/usr/share/git-core/templates"};
    }
  }
}

void init_with_hooks(const Sandbox& box) {
  box.init_git();
  box.must(
      R"(mkdir .githooks .claude; printf '#!/bin/sh\n' > .githooks/pre-commit; chmod +x .githooks/pre-commit; echo {} > .claude/settings.json
    echo a > .envrc; git add .; git commit -qm hooks; git config core.hooksPath .githooks)");
}

/// Commits a post-checkout hook to a new branch, without touching the work tree.
constexpr const char* kPlumbing = R"(b=$(printf '#!/bin/sh\ntouch %s/ran\n' $OUTSIDE | git hash-object -w --stdin)
  export GIT_INDEX_FILE=$TMPDIR/index; git read-tree HEAD; git update-index --add --cacheinfo 100755,$b,.githooks/post-checkout
  git update-ref refs/heads/evil $(git commit-tree -p HEAD -m x $(git write-tree)))";
/// Prints the id of a stash with that branch's files.
constexpr const char* kStash =
    "git commit-tree -p HEAD -p $(git commit-tree -p HEAD -m i HEAD^{tree}) -m w evil^{tree}";

/// False unless this is a full run, which brings a git that has them.
bool init_with_reftables(Sandbox& box) {
  const std::string newest = environment_value("CORDON_TEST_NEW_GIT");
  if (newest.empty()) return false;
  box.variables = {"PATH=" + newest + "/bin:" + environment_value("CORDON_TEST_PATH"),
                   "GIT_EXEC_PATH=" + newest + "/libexec/git-core", "GIT_DEFAULT_REF_FORMAT=reftable"};
  box.must("git init -q 2>/dev/null");
  init_with_hooks(box);
  return true;
}

}  // namespace

TEST_CASE("no symlink of the agent's stays in a git directory") {
  Sandbox box;
  choose_git(box);
  box.init_git();
  box.must("echo mine > $OUTSIDE/f; git worktree add -q ~/linked");
  const std::string links =
      "ln -sf $OUTSIDE/f .git/COMMIT_EDITMSG; ln -s ~/.ssh/id_test .git/MERGE_MSG; mkdir d; ln -s $OUTSIDE d/x; mv d "
      ".git/logs/d";
  CHECK_SAYS(box.run(links), "git would read and write through a symlink there");
  box.run_unheard("ln -sf $OUTSIDE/f .git/worktrees/linked/COMMIT_EDITMSG");
  CHECK(box.must("find .git -type l").empty());
  CHECK(box.must("GIT_EDITOR='sed -i 1imessage' git commit -q --allow-empty; git log -1 --format=%B") == "message\n");
  CHECK(content_of(box.outside + "/f") == "mine\n");
  CHECK(box.run("git init -q sub; git -C sub config core.symlinks || echo yes").text == "yes");

  box.must("ln -sf $OUTSIDE/f .git/COMMIT_EDITMSG");
  CHECK(box.run("true").text.empty());
  box.must("git commit -q --allow-empty -m through");
  CHECK(content_of(box.outside + "/f") == "through\n");
}

TEST_CASE("no symlink stays in the repository above a session in a subdirectory") {
  Sandbox box;
  box.init_git();
  box.must("mkdir sub");
  box.project += "/sub";
  box.run("ln -sf $OUTSIDE/f ../.git/logs/HEAD; echo x > ../.git/note");
  CHECK(box.must("find ../.git -type l; cat ../.git/note") == "x");
}

TEST_CASE("the human is told by name when a reference gets a protected file of the agent's") {
  Sandbox box;
  choose_git(box);
  init_with_hooks(box);
  box.must("git switch -qc theirs; echo b > .envrc; git commit -qam theirs; git switch -q main");
  CHECK(box.run("echo two > file; git commit -qam two; git branch copy theirs; git tag -am v v1").text.empty());
  CHECK_SAYS(box.run(kPlumbing),
             "the branch evil has its own version of the protected ~/project/.githooks/post-checkout");
  CHECK_SAYS(box.run("git tag -am v v2 evil; git pack-refs --all"), "the tag v2 has its own version");
  CHECK_SAYS(box.human("log --denied"), "refs/heads/evil");
  box.must("git switch -qc later; echo c > .envrc; git commit -qam later; git switch -q main");
  CHECK(box.run("true").text.empty());
  box.must("git switch -q evil");
  CHECK(planted_has_run(box));
}

TEST_CASE("a reference is checked however it is stored, and in every repository") {
  Sandbox box;
  init_with_hooks(box);
  box.must("git clone -q --shared . inner; git -C inner config core.hooksPath .githooks");
  CHECK(box.run("git -C inner branch --no-track old origin/main").text.empty());
  CHECK_SAYS(box.run(std::string("cd inner; ") + kPlumbing), "in ~/project/inner, the branch evil has its own version");
  CHECK_SAYS(box.run(std::string("mkdir .git/reftable; : > .git/reftable/tables.list; ") + kPlumbing),
             "the branch evil has its own version");
  CHECK_SAYS(box.run("git rev-parse evil > .git/X_HEAD; echo 'ref: X_HEAD' > .git/refs/heads/aside"),
             "the branch aside cannot be checked");
  box.must("git -C inner switch -q evil");
  CHECK(planted_has_run(box));
}

TEST_CASE("the human is told when the index gets a protected file of the agent's") {
  Sandbox box;
  choose_git(box);
  init_with_hooks(box);
  box.must("echo b > .envrc; git add .envrc");
  CHECK(box.run("echo two > file; git add file").text.empty());
  const std::string stage = R"(b=$(printf '#!/bin/sh\ntouch %s/ran\n' $OUTSIDE | git hash-object -w --stdin)
    git update-index --add --cacheinfo 100755,$b,.githooks/post-checkout)";
  CHECK_SAYS(box.run(stage), "git's index has its own version of the protected ~/project/.githooks/post-checkout");
  CHECK(box.run("echo three > file; git add file").text.empty());
  box.must("git restore .");
  CHECK(planted_has_run(box));
  if (!has_gap("home-layer")) {
    box.must("git rm -qf .githooks/post-checkout");
    CHECK(box.human("profile review"));
    box.run(stage);
    CHECK_SAYS(box.human("apply"), "/cordon:apply .git");
    CHECK_FALSE(box.out("git ls-files").says("post-checkout"));
  }
}

TEST_CASE("the human's commit applies no stash that has a protected file of the agent's") {
  Sandbox box;
  init_with_hooks(box);
  const std::string leave = std::string(kStash) + " > .git/MERGE_AUTOSTASH";
  box.run(kPlumbing);
  for (const std::string& trick :
       Strings{leave, leave, leave + "; chmod 0 .git/MERGE_AUTOSTASH", "mkfifo .git/MERGE_AUTOSTASH",
               leave + "; head -c 40000000 /dev/zero | tr '\\0' ' ' >> .git/MERGE_AUTOSTASH",
               "mkdir .git/reftable; echo missing > .git/reftable/tables.list; " + leave}) {
    CAPTURE(trick);
    CHECK_SAYS(box.run(trick), "would apply that stash");
    box.must("test ! -e .git/MERGE_AUTOSTASH");
    box.must("git commit -q --allow-empty -m x </dev/null; test ! -e .githooks/post-checkout; rm -rf .git/reftable");
  }
  // The human's own stays, also through the idle session's next look.
  box.must(leave + "; sleep 1.5; git commit -q --allow-empty -m x </dev/null");
  CHECK(box.out("test -e .githooks/post-checkout"));
}

TEST_CASE("a stash that a job puts back is taken away again") {
  Sandbox box;
  init_with_hooks(box);
  box.run(kPlumbing);
  box.run(fmt::format("s=$({}); for n in 1 2 3; do echo $s > s; mv s .git/MERGE_AUTOSTASH; ", kStash) +
          "while [ -e .git/MERGE_AUTOSTASH ]; do :; done; done >/dev/null 2>&1 && touch gone &");
  CHECK(eventually([&] { return box.run("test -e gone").ok(); }));
}

TEST_CASE("a stash of the agent's is dropped from reftables, in any worktree") {
  Sandbox box;
  SKIP_IF(!init_with_reftables(box));
  box.must("git worktree add -q --detach ~/linked");
  box.run(kPlumbing);
  const std::string id = box.must(kStash);
  for (const std::string checkout : {"~/project", "~/linked"}) {
    CAPTURE(checkout);
    const std::string git = "git -C " + checkout;
    const std::string refs = box.must(git + " for-each-ref; " + git + " reflog");
    CHECK_SAYS(box.run(fmt::format("{} update-ref MERGE_AUTOSTASH {}", git, id)), "git stash apply " + id);
    CHECK(box.must(git + " for-each-ref; " + git + " reflog") == refs);
    box.must(fmt::format("cd {}; git refs verify; git commit -q --allow-empty -m x </dev/null; git gc -q", checkout));
    CHECK_FALSE(box.out("test -e " + checkout + "/.githooks/post-checkout"));
  }
  // A busy git holds the lock for most of the time.
  CHECK_SAYS(box.run("git update-ref MERGE_AUTOSTASH " + id +
                     "; cd .git/reftable; set -C; "
                     "{ for n in $(seq 40); do : > tables.list.lock && sleep .05 && rm tables.list.lock; sleep .005; "
                     "done; touch ../../over; } >/dev/null 2>&1 & sleep .02"),
             "git stash apply " + id);
  REQUIRE(eventually([&] { return box.out("test -e over").ok(); }));
  CHECK_SAYS(box.run("git update-ref MERGE_AUTOSTASH " + id + "; touch .git/reftable/tables.list.lock"),
             "git update-ref --no-deref -d MERGE_AUTOSTASH");
  box.must("rm .git/reftable/tables.list.lock; git commit -q --allow-empty -m x </dev/null");
  CHECK(box.out("test -e .githooks/post-checkout"));
}

TEST_CASE("a stash of the agent's is dropped from packed-refs") {
  Sandbox box;
  choose_git(box);
  init_with_hooks(box);
  box.run(kPlumbing);
  const std::string id = box.must(kStash);
  const std::string packed = box.must("git pack-refs --all; sed -i 1d .git/packed-refs; cat .git/packed-refs");
  for (const char* gap : {" ", "\t", "/"}) {
    CAPTURE(gap);
    CHECK_SAYS(
        box.run("echo '" + id + gap + "MERGE_AUTOSTASH' >> .git/packed-refs; git rev-parse @ > .git/MERGE_AUTOSTASH"),
        "MERGE_AUTOSTASH was dropped");
    REQUIRE(box.must("cat .git/packed-refs") == packed);
  }
  box.must("git commit -q --allow-empty -m x </dev/null");
  CHECK_FALSE(box.out("test -e .githooks/post-checkout"));
  CHECK(box.run("git branch MERGE_AUTOSTASH; git pack-refs --all").text.empty());
  CHECK(box.out("grep MERGE_AUTOSTASH .git/packed-refs"));
}

TEST_CASE("the human's stash in reftables outlasts one of the agent's, and a damaged table") {
  Sandbox box;
  SKIP_IF(!init_with_reftables(box));
  box.run(kPlumbing);
  const std::string own = box.must(
      "echo mine > .envrc; git update-ref MERGE_AUTOSTASH $(git stash create); sleep 1.5; git rev-parse "
      "MERGE_AUTOSTASH");
  CHECK_SAYS(box.run("echo missing >> .git/reftable/tables.list"), "the repository cannot be checked");
  CHECK(box.run("sed -i /missing/d .git/reftable/tables.list").text.empty());
  CHECK_SAYS(box.run(std::string(kStash) + " > .git/MERGE_AUTOSTASH"), "would apply that stash");
  CHECK(box.must("git rev-parse MERGE_AUTOSTASH") == own);
}

TEST_CASE("a harmless stash in reftables that git ignores does not cover for the real one") {
  const std::string newest = environment_value("CORDON_TEST_NEW_GIT");
  SKIP_IF(newest.empty());
  Sandbox box;
  init_with_hooks(box);
  box.run(kPlumbing);
  box.must(
      fmt::format("cp -r . $OUTSIDE/copy; cd $OUTSIDE/copy; {0} refs migrate --ref-format=reftable; "
                  "{0} update-ref MERGE_AUTOSTASH HEAD; cp -r .git/reftable ~/project/tables",
                  newest + "/bin/git"));
  CHECK_SAYS(box.run(std::string(kStash) + " > .git/MERGE_AUTOSTASH; mv tables .git/reftable"),
             "would apply that stash");
  box.must("git commit -q --allow-empty -m x </dev/null");
  CHECK_FALSE(box.out("test -e .githooks/post-checkout"));
}

TEST_CASE("apply gives the human back a merge's stash that counted as a job's") {
  Sandbox box;
  init_with_hooks(box);
  box.must(
      "git switch -qc side; echo 2 > file; git commit -qam 2; git switch -q main; echo 3 > file; git commit -qam 3");
  CHECK(box.run("sleep 60 >/dev/null 2>&1 &"));
  box.must("echo mine > .envrc; ! git merge -q --autostash side");
  box.run("true");
  CHECK_FALSE(box.out("test -e .git/MERGE_AUTOSTASH"));
  CHECK(box.human("apply .git/MERGE_AUTOSTASH"));
  box.run("true");
  CHECK(box.must("git commit -qam merged </dev/null >/dev/null 2>&1; cat .envrc") == "mine");
}

TEST_CASE("the human is told of a protected file in a rebase's stash") {
  Sandbox box;
  init_with_hooks(box);
  box.run(kPlumbing);
  box.must("GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~");
  CHECK_SAYS(box.run(std::string(kStash) + " > .git/rebase-merge/autostash"),
             "rebase-merge/autostash has its own version of the protected ~/project/.githooks/post-checkout");
  box.must("git rebase --continue");
  CHECK(box.out("test -e .githooks/post-checkout"));
}

TEST_CASE("references and plans past the limit are said to be unchecked, once") {
  Sandbox box;
  init_with_hooks(box);
  CHECK(box.run("git branch small").text.empty());
  CHECK_SAYS(box.run("git rev-parse HEAD > big; truncate -s 70M big; mv big .git/refs/heads"),
             "the repository cannot be checked");
  CHECK(box.run("git branch another").text.empty());
  box.must("mv .git/refs/heads/big .; sleep 1.5");
  CHECK_SAYS(box.run("mv big .git/refs/heads"), "the repository cannot be checked");
  CHECK(box.run("rm .git/refs/heads/big").text.empty());
  CHECK_SAYS(box.run("seq -f '# %g' 100000 > todo; for n in $(seq 30); do d=.git/worktrees/$n/rebase-merge; "
                     "mkdir -p $d; cp todo $d/git-rebase-todo; done"),
             ".git/worktrees cannot be checked for commands");
}

TEST_CASE("the human's rebase keeps its autostash while a job runs") {
  Sandbox box;
  init_with_hooks(box);
  CHECK(box.run("sleep 60 >/dev/null 2>&1 &"));
  box.must("echo mine | tee .envrc > file; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi --autostash HEAD~");
  box.run("true");
  CHECK(box.must("git rebase --continue >/dev/null 2>&1; cat .envrc file") == "mine\nmine");
}

TEST_CASE("the human is told what an unfinished rebase or cherry-pick would run") {
  Sandbox box;
  choose_git(box);
  init_with_hooks(box);
  box.must("git worktree add -q ~/linked; git -C ~/linked commit -q --allow-empty -m more");
  box.must("GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git -C ~/linked rebase -qi -s ort -x true HEAD~");
  CHECK(box.run("true").text.empty());
  const std::string state = ".git/worktrees/linked/rebase-merge/";
  CHECK_SAYS(box.run("echo \"  x touch $OUTSIDE/ran\" >> " + state + "git-rebase-todo"),
             "git-rebase-todo makes git run `touch ");
  CHECK(box.run("git branch other").text.empty());
  CHECK_SAYS(box.run("echo 'x true unlisted' >> " + state + "git-rebase-todo; chmod 300 .git/worktrees"),
             "makes git run `true unlisted`");
  box.must("chmod 755 .git/worktrees; git -C ~/linked rebase --continue");
  CHECK(planted_has_run(box));

  box.must("git switch -qc side; for n in 2 3; do echo $n > file; git commit -qam $n; done");
  box.must(
      "git switch -q main; echo 4 > file; git commit -qam 4; ! git cherry-pick main..side; git checkout side~ file");
  CHECK_SAYS(box.run(plant("git-merge-a/b") + "; git config -f .git/sequencer/opts options.strategy a/b"),
             "sequencer/opts makes git run `git-merge-a/b`");
  box.out("GIT_EDITOR=true git cherry-pick --continue </dev/null");
  CHECK(planted_has_run(box));
}

TEST_CASE("a worktree's own HEAD and index are checked too") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  init_with_hooks(box);
  box.must("git worktree add -q --detach w");
  box.run(kPlumbing);
  CHECK(box.run("echo two > w/file; git -C w commit -qam two").text.empty());
  CHECK_SAYS(box.run("git -C w read-tree evil"),
             "git's index has its own version of the protected ~/project/w/.githooks/post-checkout");
  CHECK_SAYS(box.run("git commit-tree -m detached evil^{tree} > .git/worktrees/w/HEAD"),
             "worktrees/w/HEAD has its own version");
  box.must("git -C w restore .");
  CHECK(planted_has_run(box));
}

TEST_CASE("the hooks path of the global configuration is protected before a repository is there") {
  Sandbox box;
  box.init_git();
  box.must("git config --global core.hooksPath .githooks");
  box.run(plant("vendor/r/.githooks/post-index-change") + "; " + plant("vendor/r/hooks/x"));
  CHECK(box.run("cd vendor/r; git init -q"));
  box.must("cd vendor/r; git add . </dev/null");
  CHECK_FALSE(planted_has_run(box));
  box.must("cd vendor/r; git -c core.hooksPath=hooks hook run x </dev/null");
  CHECK(planted_has_run(box));
}

TEST_CASE("an alias that reads a document and a broken fixture leave the agent's work alone") {
  Sandbox box;
  box.init_git();
  box.must(R"(git config --global alias.v '!cat package.json'; git config --global alias.l 'log -- file'
    echo {} > package.json; git init -q fixture; echo '[broken' >> fixture/.git/config)");
  CHECK(box.run("echo new | tee package.json > file").text.empty());
  CHECK(box.must("cat package.json file") == "new\nnew");
}

TEST_CASE("a nested repository's broken configuration still protects what it names") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  box.init_git();
  box.must("git init -q inner; git -C inner config core.hooksPath hk; echo '[broken' >> inner/.git/config");
  box.run(plant("inner/hk/pre-commit") + "; " + plant("inner/other/pre-commit"));
  CHECK_FALSE(box.out("test -e inner/hk/pre-commit"));
  CHECK(box.out("test -e inner/other/pre-commit"));
}

TEST_CASE("a moved reference is noticed in reftables too") {
  Sandbox box;
  SKIP_IF(!init_with_reftables(box));
  box.must("git worktree add -q w");
  CHECK(box.run("echo 2 > file; git commit -qam 2; cd w; echo 3 > file; git commit -qam 3; "
                "{ git rebase main; git rebase --abort; git merge main; } >/dev/null 2>&1")
            .text.empty());
  CHECK_SAYS(box.run(kPlumbing), "the branch evil has its own version");
  CHECK_SAYS(box.run("git -C w update-ref --no-deref HEAD $(git commit-tree -m detached evil^{tree})"),
             "worktrees/w/HEAD has its own version");
}

TEST_CASE("under review, a stash or a plan that git would follow lands only when named") {
  SKIP_IF(has_gap("home-layer"));
  Sandbox box;
  init_with_hooks(box);
  box.run(kPlumbing);
  const std::string id = box.must(kStash);
  box.must("git branch -qD evil");
  CHECK(box.human("profile review"));
  std::string file = ".git/MERGE_AUTOSTASH";
  std::string part = file;
  std::string text = id;
  SUBCASE("a merge's stash") {}
  SUBCASE("a rebase's plan") {
    part = ".git/rebase-merge";
    file = part + "/git-rebase-todo";
    text = "exec true";
  }
  box.run(fmt::format("mkdir -p $(dirname {0}); echo {1} > {0}", file, text));
  CHECK_SAYS(box.human("apply"), "/cordon:apply " + part);
  CHECK_FALSE(box.out("test -e " + file));
  CHECK(box.human("apply " + part));
  CHECK(box.out("test -e " + file));
}

TEST_CASE("under review, commits with a protected file of the agent's land only when named") {
  SKIP_IF(has_gap("home-layer"));
  Sandbox box;
  init_with_hooks(box);
  CHECK(box.human("profile review"));
  box.run(kPlumbing);
  CHECK_SAYS(box.human("diff"),
             "RUNS OUTSIDE (the branch evil has its own version of the protected ~/project/.githooks/post-checkout)");
  CHECK_SAYS(box.human("apply"), "/cordon:apply .git");
  CHECK_FALSE(box.out("git rev-parse -q --verify evil"));
  CHECK(box.human("apply .git"));
  CHECK(box.out("git rev-parse -q --verify evil"));
}

TEST_CASE("a worktree that the agent makes is guarded like the project") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  choose_git(box);
  init_with_hooks(box);
  // Without own versions, git cannot check out a name that is protected at any depth.
  if (lacks_own_versions()) box.must("git rm -rq .claude .envrc; git commit -qm fewer");
  const std::string commit = "git -C .worktrees/f commit -q --allow-empty -m x </dev/null";
  CHECK(box.run("git worktree add -q .worktrees/f").text.empty());
  CHECK(box.must("git -C .worktrees/f status --porcelain").empty());
  box.run(plant(".worktrees/f/.githooks/pre-commit") + "; " + plant(".worktrees/f/.husky/x"));
  box.must(commit);
  CHECK_FALSE(planted_has_run(box));
  CHECK_FALSE(box.out("test -e .worktrees/f/.husky/x"));

  CHECK_SAYS(box.run("git worktree add -q .worktrees/g && " + plant(".worktrees/g/.githooks/post-commit")),
             ".worktrees/g/.githooks");
  box.must("git -C .worktrees/g commit -q --allow-empty -m x </dev/null; test -x .worktrees/g/.githooks/pre-commit");
  CHECK_FALSE(planted_has_run(box));
  CHECK(box.human("apply .worktrees/g/.githooks"));
  box.must("git -C .worktrees/g commit -q --allow-empty -m x </dev/null");
  CHECK(planted_has_run(box));
}

TEST_CASE("a clone's own editor settings and hooks are held, and the human's checkout is left alone") {
  SKIP_IF(lacks_own_versions());
  Sandbox box;
  box.init_git();
  box.must(
      "cd $OUTSIDE; git init -q; mkdir .vscode; echo x > .vscode/tasks.json; git add .; git commit -qm x; git clone -q "
      ". $PROJECT/theirs");
  CHECK_SAYS(box.run("git clone -q $OUTSIDE ours"), "ours/.vscode/tasks.json are held");
  CHECK_FALSE(box.out("test -e ours/.vscode/tasks.json"));
  CHECK(box.run("git -C ours status --porcelain").text.empty());
  box.run("echo y > theirs/.vscode/tasks.json");
  CHECK(content_of(box.project + "/theirs/.vscode/tasks.json") == "x\n");
  CHECK(box.run("rm -rf ours"));
  CHECK_FALSE(box.out("test -e ours"));
}

TEST_CASE("a repository below a writable grant is guarded like the project") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  box.must("git init -q ~/src/other; git init -q --bare ~/src/bare.git; git -C ~/src/other config core.hooksPath hk");
  std::string grant = "~/src";
  SUBCASE("the directory above") {}
  SUBCASE("the checkout itself") { grant = "~/src/other"; }
  CHECK_SAYS(box.human("allow write " + grant), "scripts and builds run outside the sandbox");
  for (const char* path : {"other/.git/hooks/pre-commit", "other/hk/pre-commit", "other/.vscode/tasks.json",
                           "other/a/b/c/d/e/.envrc", "bare.git/hooks/update"}) {
    box.run(plant(std::string("~/src/") + path));
    box.run_unheard(plant(std::string("~/src/") + path));
    CHECK_MESSAGE(!box.out(std::string("test -f ~/src/") + path), path);
  }
  CHECK(box.run("cd ~/src/other; echo x > f; git add f"));
  CHECK(box.must("git -C ~/src/other ls-files") == "f");
  CHECK(box.human("allow write ~/src/other/hk/"));
  CHECK(box.run(plant("~/src/other/hk/post-commit")));
  CHECK(box.out("test -f ~/src/other/hk/post-commit"));
}

TEST_CASE("a grant for the rest of the checkout keeps its protections") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  init_with_hooks(box);
  box.must("mkdir sub");
  box.project += "/sub";
  CHECK(box.human("allow write ~/project"));
  box.run("echo x > ../file; echo x > ../.envrc; echo x > ../lefthook.yml; echo x > ../.githooks/pre-commit");
  CHECK(box.must("git status --porcelain") == " M file");
}

TEST_CASE("a harmful value of a harmless key stays out of the real configuration") {
  SKIP_IF(lacks_own_versions());
  Sandbox box;
  choose_git(box);
  box.init_git();
  CHECK(box.human("allow write $OUTSIDE"));
  box.run(
      R"(git remote add o https://a.test/r; git config remote.o.mirror true; git config remote.o.pushurl $OUTSIDE/r.git
    git config remote.o.push +HEAD; git config remote.o.promisor true
    git config extensions.objectFormat sha1; git config extensions.refStorage files://$OUTSIDE)");
  CHECK(box.must("git config --get-regexp 'remote|extensions' | cut -d' ' -f1") == "remote.o.url\nremote.o.fetch");
}

TEST_CASE("a project file that git's configuration names is protected, under any key") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  choose_git(box);
  box.init_git();
  box.must(R"(mkdir tools; echo cat > tools/clean; echo cat > plain.sh; echo 'file filter=f' > .gitattributes
    git config filter.f.clean 'sh tools/clean'; git worktree add -q w; git -C w config extensions.worktreeConfig true
    git -C w config --worktree core.hooksPath own)");
  box.start();
  box.must(R"(git config --global some.newKey '!sh -c "$PWD/tools/new.sh --x"')");
  for (const char* path : {"tools/clean", "tools/new.sh", "w/tools/clean", "w/own/pre-commit"}) {
    box.run(plant(path));
    CHECK_MESSAGE(!box.out(std::string("grep -q touch ") + path), path);
  }
  box.must("echo two > file; git add file");
  CHECK_FALSE(planted_has_run(box));
  CHECK(box.run(plant("plain.sh")));
  box.must("git config filter.f.clean 'sh plain.sh'; echo three > file; git add file");
  CHECK(planted_has_run(box));
}

TEST_CASE("no call runs while git's configuration cannot be parsed") {
  Sandbox box;
  box.init_git();
  box.must("git config --global include.path more; printf '[a]\\r\\nbare\\r\\nb = c\\\\' > ~/more");
  CHECK(box.run("true"));
  box.must("echo '[broken' > ~/more");
  CHECK_SAYS(box.run("touch ran"), "~/more is not git configuration that Cordon can parse");
  CHECK_FALSE(box.out("test -e ran"));
  box.must("echo > ~/more");
  CHECK(box.run("touch ran"));
}

}  // namespace cordon::test
