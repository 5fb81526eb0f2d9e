// The stash and the plan of an unfinished merge, rebase or cherry-pick, which the human's git goes on with.

#include "support/git_doors.hpp"

namespace cordon::test {
namespace {

/// Prints the id of a stash with the files of the branch that kPlumbing makes.
constexpr const char* kStash =
    "git commit-tree -p HEAD -p $(git commit-tree -p HEAD -m i HEAD^{tree}) -m w evil^{tree}";

void init_with_evil_branch(Sandbox& box) {
  init_with_hooks(box);
  CHECK(box.run(kPlumbing));
}

}  // namespace

TEST_CASE("the human's commit applies no stash that has a protected file of the agent's") {
  Sandbox box;
  init_with_hooks(box);
  const std::string leave = std::string(kStash) + " > .git/MERGE_AUTOSTASH";
  CHECK(box.run(kPlumbing));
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

TEST_CASE("a stash does not pass for the human's when FSEvents reports it late") {
  SKIP_IF(!on_stand_in());
  Sandbox box;
  init_with_evil_branch(box);
  const std::string leave = std::string(kStash) + " > .git/MERGE_AUTOSTASH";
  const StandInFault late("late events");
  SUBCASE("from a call") { CHECK_SAYS(box.run(leave), "would apply that stash"); }
  SUBCASE("from a job") {
    CHECK(box.run("(until [ -e $OUTSIDE/go ]; do sleep 0.02; done; " + leave + " && touch left) >/dev/null 2>&1 &"));
    box.must("touch $OUTSIDE/go; until [ -e left ]; do sleep 0.02; done");
  }
  CHECK(eventually([&] { return !exists(box.project + "/.git/MERGE_AUTOSTASH"); }));
}

TEST_CASE("a stash that a job puts back is taken away again") {
  Sandbox box;
  init_with_evil_branch(box);
  box.run(fmt::format("s=$({}); for n in 1 2 3; do echo $s > s; mv s .git/MERGE_AUTOSTASH; ", kStash) +
          "while [ -e .git/MERGE_AUTOSTASH ]; do :; done; done >/dev/null 2>&1 && touch gone &");
  CHECK(eventually([&] { return box.run("test -e gone").ok(); }));
}

TEST_CASE("a stash of the agent's is dropped from reftables, in any worktree") {
  Sandbox box;
  SKIP_IF(!init_with_reftables(box));
  box.must("git worktree add -q --detach ~/linked");
  CHECK(box.run(kPlumbing));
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

TEST_CASE("locks left in other worktrees do not save the stash in this one") {
  Sandbox box;
  SKIP_IF(!init_with_reftables(box));
  CHECK(box.run(kPlumbing));
  const std::string id = box.must(kStash);
  CHECK_SAYS(box.run("git update-ref MERGE_AUTOSTASH " + id +
                     "; mkdir w; cp -r .git/reftable w; "
                     "touch w/reftable/tables.list.lock; mkdir all; for n in $(seq 3); do cp -r w all/$n; done; "
                     "mv all .git/worktrees"),
             "worktrees/1/MERGE_AUTOSTASH could not be dropped");
  CHECK_FALSE(box.out("git rev-parse -q --verify MERGE_AUTOSTASH"));
}

TEST_CASE("a stash of the agent's is dropped from packed-refs") {
  Sandbox box;
  choose_git(box);
  init_with_evil_branch(box);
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
  CHECK(box.run(kPlumbing));
  const std::string own = box.must(
      "echo mine > .envrc; git update-ref MERGE_AUTOSTASH $(git stash create); sleep 1.5; git rev-parse "
      "MERGE_AUTOSTASH");
  CHECK_SAYS(box.run("echo missing >> .git/reftable/tables.list"), "the repository cannot be checked");
  CHECK(box.run("sed -i /missing/d .git/reftable/tables.list").text.empty());
  CHECK_SAYS(box.run(std::string(kStash) + " > .git/MERGE_AUTOSTASH"), "would apply that stash");
  CHECK(box.must("git rev-parse MERGE_AUTOSTASH") == own);
}

TEST_CASE("a harmless stash in reftables that git ignores does not cover for the real one") {
  const std::string newest = newest_git();
  SKIP_IF(newest.empty());
  Sandbox box;
  init_with_evil_branch(box);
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
  init_with_evil_branch(box);
  box.must("GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~");
  CHECK_SAYS(box.run(std::string(kStash) + " > .git/rebase-merge/autostash"),
             "rebase-merge/autostash has its own version of the protected ~/project/.githooks/post-checkout");
  box.must("git rebase --continue");
  CHECK(box.out("test -e .githooks/post-checkout"));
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

TEST_CASE("under review, a stash or a plan that git would follow lands only when named") {
  Sandbox box;
  init_with_evil_branch(box);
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

}  // namespace cordon::test
