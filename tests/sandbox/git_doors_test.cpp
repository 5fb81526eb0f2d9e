// The links, checkouts and settings that the agent leaves behind for the human's own git to follow.

#include "support/git_doors.hpp"

namespace cordon::test {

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
