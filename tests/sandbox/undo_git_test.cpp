// Undo and git's own files, in each of the forms that git has for them.

#include "support/git_doors.hpp"

namespace cordon::test {
namespace {

const std::string kRefs = "git for-each-ref --format='%(refname:short)=%(subject)' refs/heads refs/tags | xargs";

void check_references_go_back_by_name(Sandbox& box) {
  box.must(
      "git init -q; seq 9 > file; git add .; git commit -qm first; git worktree add -q -b other $OUTSIDE/tree; "
      "git branch doomed $(git commit-tree -m alone HEAD^{tree}); echo early >> file; git stash -qm early");
  CHECK(
      box.run("sed -i s/2/agent/ file; git commit -qam agent; git tag theirs; git branch -qD doomed; "
              "echo x >> file; git stash -qm stashed"));
  box.must(
      "git -C $OUTSIDE/tree commit -q --allow-empty -m colleague; git tag mine other; echo late >> file; "
      "git stash -qm late; echo staged > new; git add new; git gc -q --prune=now");
  const Result undone = box.human("undo");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(box.must(kRefs) == "doomed=alone main=first other=colleague mine=colleague");
  CHECK(box.must("git stash list --format=%gs; git status --short") == "On main: late\nOn main: early\nA  new");
  CHECK(box.must("git reflog --format=%gs other | head -1; git reflog --format=%gs main") ==
        "commit: colleague\ncommit (initial): first");
  CHECK(box.out("git fsck --no-dangling && git -C $OUTSIDE/tree diff --quiet HEAD"));
  CHECK(box.human("undo"));
  CHECK(box.must(kRefs) == "main=agent other=colleague mine=colleague theirs=agent");
  CHECK(box.must("git stash list | wc -l; git status --short") == "3\nA  new");
}

void check_commit_that_was_built_on_stays(Sandbox& box, const std::string& building) {
  box.init_git();
  CHECK(box.run("echo agent > file; git add file"));
  CHECK(box.run("git commit -qm agent; echo scratch > untracked"));
  box.must(building);
  const std::string git = kRefs + "; git reflog; git status --short --untracked-files=no";
  const std::string before = box.must(git);
  const Result undone = box.human("undo 2");
  CHECK(undone.status == 1);
  CHECK_SAYS(undone, "the branch main: it has been built on");
  CHECK(box.must(git) == before);
  CHECK(box.must("cat file; ls") == "agent\nfile");
}

const std::string kCommit = "git commit -q --allow-empty -m human";

}  // namespace

TEST_CASE("undo takes back the call's branches, tags and stashes by name, also after git gc") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  SUBCASE("with SHA-1") {}
  SUBCASE("with SHA-256") { box.variables = {"GIT_DEFAULT_HASH=sha256"}; }
  check_references_go_back_by_name(box);
}

TEST_CASE("undo takes back references that are stored in reftables") {
  Sandbox box;
  SKIP_IF(has_gap("renames") || !use_reftables(box));
  SUBCASE("by name") { check_references_go_back_by_name(box); }
  SUBCASE("unless they have been built on") { check_commit_that_was_built_on_stays(box, kCommit); }
  CHECK(exists(box.project + "/.git/reftable/tables.list"));
}

TEST_CASE("a commit that the human has built on stays, with its files, and undo exits 1") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  std::string building = kCommit;
  SUBCASE("on its branch") {}
  SUBCASE("on another branch") { building = "git switch -qc topic; " + kCommit + "; git gc -q"; }
  SUBCASE("in another worktree") { building = "git worktree add -q -b topic $OUTSIDE/t; cd $OUTSIDE/t; " + kCommit; }
  check_commit_that_was_built_on_stays(box, building);
}

TEST_CASE("a branch that the human has merged or pushed stays") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  box.init_git();
  CHECK(box.run("git switch -qc topic; echo agent > new; git add new; git commit -qm agent; git switch -q main"));
  SUBCASE("merged") { box.must(kCommit + "; git merge -q --no-edit topic"); }
  SUBCASE("pushed") { box.must("git init -q --bare $OUTSIDE/r; git remote add r $OUTSIDE/r; git push -q r topic"); }
  CHECK_SAYS(box.human("undo"), "the branch topic: it has been built on");
  CHECK(box.must("git log -1 --format=%s topic") == "agent");
}

TEST_CASE("a rebase or a merge goes back with its HEAD and index, or not at all") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  box.init_git();
  box.variables = {"GIT_EDITOR=true"};
  box.must(
      "git branch topic; echo main > file; git commit -qam main; git switch -q topic; echo topic > file; git commit "
      "-qam topic");
  const std::string state = "git status; git log --format=%s; cat file";
  const std::string resolve = "echo both > file; git add file; ";
  SUBCASE("the human has done nothing since") {
    box.out("git rebase main");
    const std::string before = box.must(state);
    CHECK(box.run(resolve + "git rebase --continue"));
    CHECK(box.human("undo"));
    CHECK(box.must(state) == before);
  }
  SUBCASE("the human has gone on") {
    std::string start = "git rebase main";
    std::string call = resolve + "git rebase --continue";
    std::string human = kCommit;
    SUBCASE("from a rebase") {}
    SUBCASE("from a merge") { start = "git merge main", call = resolve + "git commit -q --no-edit"; }
    SUBCASE("into a merge") { start = "true", call = "git commit -q --allow-empty -m agent", human = "git merge main"; }
    box.out(start);
    CHECK(box.run(call));
    box.out(human);
    const std::string before = box.must(state);
    CHECK(box.human("undo").status == 1);
    CHECK(box.must(state) == before);
  }
}

TEST_CASE("undo never stages the reverse of the human's commit, nor a blob that git has collected") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  box.init_git();
  box.must("echo mine | tee new > file");
  CHECK(box.run("git add -A"));
  box.must("git commit -qm mine");
  CHECK_SAYS(box.human("undo"), "what is staged stays");
  CHECK(box.must("git status --short").empty());
  box.must("echo staged > file; git add file; echo other > file");
  CHECK(box.run("git reset -q --hard"));
  box.must("git gc -q --prune=now");
  CHECK(box.human("undo"));
  CHECK(box.must("git fsck --no-dangling; git show :file; cat file") == "staged\nother");
}

TEST_CASE("a branch may be called index, and does not come back where a later one excludes its name") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  box.init_git();
  box.must("git branch docs/index; git branch a; git pack-refs --all; " + kCommit);
  CHECK(box.run("git branch -qD a"));
  CHECK(box.run("git branch -qf docs/index"));
  box.must("git branch a/b");
  CHECK(box.human("undo"));
  CHECK_SAYS(box.human("undo 2"), "the branch a: a later reference");
  CHECK(box.must(kRefs) == "a/b=human docs/index=first main=human");
}

TEST_CASE("a submodule that a call has added goes without a trace") {
  Sandbox box;
  SKIP_IF(has_gap("renames") || has_gap("git-config"));
  box.init_git();
  box.must("git clone -q . $OUTSIDE/up");
  CHECK(box.run("git submodule -q add $OUTSIDE/up sub"));
  const Result undone = box.human("undo");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(box.out("test ! -e .git/modules && test ! -e sub"));
  // Where no write is heard, a change to a guarded configuration may be the human's.
  const bool is_left = backend_is("seatbelt");
  CHECK(box.out("git config --local --get-regexp submodule").ok() == is_left);
  CHECK(undone.says(".git/config: it is protected") == is_left);
}

TEST_CASE("a commit that has been undone does not stand in the way of a later undo") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  box.init_git();
  CHECK(box.run("echo agent > a"));
  CHECK(box.run("echo agent > file; git commit -qam agent"));
  CHECK(box.human("undo"));
  box.must(kCommit);
  const Result undone = box.human("undo 1");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(box.must("git log --format=%s; git status --short") == "human\nfirst");
}

TEST_CASE("a repository that a call has made goes with it, unless the human has committed or staged in it") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  CHECK(box.run("for r in a b c; do git init -q $r; git -C $r commit -q --allow-empty -m agent; done"));
  box.must("git -C a status; echo staged > c/f; git -C c add f; rm c/f; cd b; " + kCommit);
  CHECK(box.human("undo").status == 1);
  CHECK(box.must("ls; git -C b fsck --no-dangling; git -C b log --format=%s; git -C c show :f") ==
        "b\nc\nhuman\nagent\nstaged");
}

TEST_CASE("a tracked file in a build directory comes back, and staging is undone, with any kind of index") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  std::string form;
  SUBCASE("a sparse one") { form = "git sparse-checkout set --sparse-index build"; }
  SUBCASE("a split one of version 4") { form = "git update-index --index-version 4 --split-index"; }
  SUBCASE("one with SHA-256") { box.variables = {"GIT_DEFAULT_HASH=sha256"}; }
  box.must(
      "git init -q; mkdir build far; echo build/ > .gitignore; echo kept | tee far/f > build/kept; git add -f .; "
      "git commit -qm first; " +
      form);
  CHECK(box.run("git rm -q build/kept"));
  box.must("echo mine > mine; git add mine");
  const Result undone = box.human("undo");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(box.must("cat build/kept; git status --short; git ls-files | xargs") ==
        "kept\nA  mine\n.gitignore build/kept far/f mine");
}

TEST_CASE("git's packs come back whole, and with them the files that only the index vouched for") {
  Sandbox box;
  box.must(R"(git init -q; head -c 9000000 /dev/urandom > big; mkdir d; python3 -c '
for i in range(2000): open(f"d/{i}", "w").write("the same line\n" * 20 + f"file {i}\n")'; echo '* text=auto' > .gitattributes
    printf 'ends\r\n' > d/crlf; sleep 0.02; git -c core.compression=0 -c core.safecrlf=false add .; git commit -qm first
    git repack -qad; git verify-pack -s .git/objects/pack/*.idx | grep -q 'chain length = 1'
    sed -i s/7/x/ d/7; chmod u+w .git/objects/pack/*)");
  const std::string sum = "cat big d/* | cksum; git fsck";
  const std::string before = box.must(sum);
  std::string damage = "rm -rf .git/objects/* big d";
  SUBCASE("after they were removed") {}
  SUBCASE("after a write in place") { damage = "printf xxxxxxxx 1<> $(ls .git/objects/pack/*.pack); rm -r big d"; }
  box.start();
  box.must("touch .git/objects/pack/*.pack");
  CHECK(box.run(damage));
  box.human("undo --list");
  // A file may be renamed while it is counted, since the pack is copied in the background.
  const std::string size = box.must("du -sk ~/.local/state/cordon/checkpoints 2>/dev/null | cut -f1");
  CHECK(parse_number(size).value() < (damage[0] == 'r' ? 12'000 : 21'000));
  const Result undone = box.human("undo");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(box.must(sum) == before);
}

}  // namespace cordon::test
