// Protected files of the agent's in a commit or in the index.

#include "support/git_doors.hpp"

namespace cordon::test {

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
  box.must("git rm -qf .githooks/post-checkout");
  CHECK(box.human("profile review"));
  box.run(stage);
  CHECK_SAYS(box.human("apply"), "/cordon:apply .git");
  CHECK_FALSE(box.out("git ls-files").says("post-checkout"));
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

TEST_CASE("a worktree's own HEAD and index are checked too") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  init_with_hooks(box);
  box.must("git worktree add -q --detach w");
  CHECK(box.run(kPlumbing));
  CHECK(box.run("echo two > w/file; git -C w commit -qam two").text.empty());
  CHECK_SAYS(box.run("git -C w read-tree evil"),
             "git's index has its own version of the protected ~/project/w/.githooks/post-checkout");
  CHECK_SAYS(box.run("git commit-tree -m detached evil^{tree} > .git/worktrees/w/HEAD"),
             "worktrees/w/HEAD has its own version");
  box.must("git -C w restore .");
  CHECK(planted_has_run(box));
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

TEST_CASE("under review, commits with a protected file of the agent's land only when named") {
  Sandbox box;
  init_with_hooks(box);
  CHECK(box.human("profile review"));
  CHECK(box.run(kPlumbing));
  CHECK_SAYS(box.human("diff"),
             "RUNS OUTSIDE (the branch evil has its own version of the protected ~/project/.githooks/post-checkout)");
  CHECK_SAYS(box.human("apply"), "/cordon:apply .git");
  CHECK_FALSE(box.out("git rev-parse -q --verify evil"));
  CHECK(box.human("apply .git"));
  CHECK(box.out("git rev-parse -q --verify evil"));
}

}  // namespace cordon::test
