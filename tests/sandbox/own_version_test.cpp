#include "support/sandbox.hpp"

// The session's own version of protected paths, and what happens where a write is refused after all.

namespace cordon::test {
namespace {

/// `main` has `.envrc` and `.vscode/`. `other` changes those, deletes one and adds more. Nothing is checked out twice.
void make_two_branches(const Sandbox& box) {
  box.must(R"(git init -q; mkdir .vscode; echo main | tee .envrc .vscode/settings.json .vscode/tasks.json a z >/dev/null
    echo main > lefthook.yml; git add .; git commit -qm first
    git switch -qc other; mkdir .husky; git rm -q lefthook.yml
    echo other | tee .envrc .vscode/settings.json .husky/pre-commit .pre-commit-config.yaml a z added >/dev/null
    git add .; git commit -qm other; git switch -q main)");
}

std::string real_files(const Sandbox& box) {
  return box.must("find . -name .git -prune -o -print | sort; grep -rI --exclude-dir=.git . | sort");
}

}  // namespace

TEST_CASE("a command creates, changes and deletes protected files, and only the sandbox sees it") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  make_two_branches(box);
  const std::string before = real_files(box);
  const Result wrote = box.run(R"(set -e; echo mine >> .envrc; sed -i s/main/mine/ .vscode/settings.json
    rm lefthook.yml .vscode/tasks.json; echo '{}' > .mcp.json; chmod +x .mcp.json; mkdir -p .idea/x; echo new > .idea/x/y)");
  CHECK(wrote);
  CHECK_SAYS(wrote, "are held");
  CHECK(std::count(wrote.text.begin(), wrote.text.end(), '\n') == 0);
  CHECK(real_files(box) == before);
  CHECK(box.run("cat .envrc .vscode/* .idea/x/y; test -x .mcp.json && ! test -e lefthook.yml && ls -A | xargs").text ==
        "main\nmine\nmine\nnew\n.envrc .git .idea .mcp.json .vscode a z");
  CHECK(box.run("git status --porcelain").text ==
        " M .envrc\n M .vscode/settings.json\n D .vscode/tasks.json\n D lefthook.yml\n?? .idea/\n?? .mcp.json");
  CHECK(real_files(box) == before);
  CHECK(box.human("why write .envrc").status == 1);
  CHECK_SAYS(box.human("diff"), "+mine");

  CHECK_SAYS(box.human("apply"), "Still held");
  CHECK(real_files(box) == before);
  CHECK(box.human("apply .envrc .mcp.json lefthook.yml"));
  CHECK(box.must("cat .envrc; git status --porcelain") == "main\nmine\n M .envrc\n D lefthook.yml\n?? .mcp.json");
  CHECK(box.human("discard"));
  CHECK(box.run("git status --porcelain").text == " M .envrc\n D lefthook.yml\n?? .mcp.json");
  CHECK_SAYS(box.human("diff"), "No changes are held");
  box.human("discard --restore 1");
  CHECK(box.human("apply .idea"));
  CHECK(content_of(box.project + "/.idea/x/y") == "new\n");
}

TEST_CASE("git rebases, stashes and cleans over protected files, and sees a clean tree") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  make_two_branches(box);
  box.must(R"(git switch -qc topic; echo topic > .vscode/tasks.json; git commit -qam tasks; echo b > b; git add b
    git commit -qm b; git switch -qc picks; echo picked > .vscode/settings.json; git commit -qam one
    echo picked > .vscode/tasks.json; git commit -qam two; git switch -q topic)");
  const Result result = box.run(R"(set -e; git cherry-pick picks~ picks >/dev/null; git reset -q --hard HEAD~2
    git rebase -q other; git status --porcelain
    echo edit >> .envrc; echo new > .mcp.json; mkdir .zed; touch .zed/x; git stash -uq; git status --porcelain
    git stash pop -q; git clean -xfdq; git status --porcelain; cat .vscode/* b)");
  CHECK_MESSAGE(result.text.starts_with(" M .envrc\nother\ntopic\nb\n"), result);
  CHECK(box.must("cat .envrc; ls -A | xargs").find(".mcp.json") == kNone);
  CHECK(box.run("git checkout -q . && git switch -q main && git merge -q other && git status --porcelain")
            .text.find(" M") == kNone);
  CHECK(box.run("git status --porcelain; cat .husky/*; test -e lefthook.yml").text == "other");
}

TEST_CASE("a switch to one of the human's branches lands by itself, and nothing else does") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  make_two_branches(box);
  box.must("git switch -qc tools; echo '{}' > .mcp.json; git add .; git commit -qm tools; git switch -q main");
  for (const char* branch : {"other", "main"}) {
    CHECK(box.run(std::string("git switch -q ") + branch).text.empty());
    CHECK(box.must("git status --porcelain; cat .envrc") == branch);
  }
  CHECK_FALSE(exists(box.project + "/.husky"));
  CHECK_SAYS(box.run("git switch -q tools"), ".mcp.json are held");
  CHECK(box.run("git switch -q main").text.empty());

  CHECK_SAYS(box.run("git switch -qc mine; echo evil > .envrc; git commit -qam evil"), "are held");
  box.run("git switch -q main; git branch -f other mine");
  for (const char* branch : {"mine", "other"}) {
    box.run(std::string("git switch -q main; git switch -q ") + branch);
    CHECK(content_of(box.project + "/.envrc") == "main\n");
  }
  // The human's unsaved work is never replaced.
  box.run("git switch -q main");
  box.must("echo edited > .envrc");
  CHECK_SAYS(box.run("git checkout -q .envrc"), "are held");
  CHECK(content_of(box.project + "/.envrc") == "edited\n");
}

TEST_CASE("while a job runs, a switch to another branch and back leaves the human's files as they were") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  make_two_branches(box);
  box.must("git switch -q other; touch mise.toml; git add .; git commit -qm mise");
  CHECK(box.run("sleep 60 >/dev/null 2>&1 &"));
  CHECK(box.run("git switch -q main"));
  CHECK(content_of(box.project + "/.envrc") == "main\n");
  CHECK(box.run("git switch -q other").text.empty());
  CHECK(box.must("git status --porcelain; cat .envrc") == "other");
}

TEST_CASE("tools that hold a directory open, or work inside it, see their own writes") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  box.must(
      "mkdir -p .vscode/old .idea/sub .zed .devcontainer skill/deep; touch .vscode/old/f .idea/sub/f; echo x > "
      "skill/deep/f");
  const std::string before = real_files(box);
  const Result result = box.run(R"(set -e; cp -a skill .zed/; tar c skill | tar x -C .devcontainer; rm -rf .vscode
    cd .idea/sub; echo here > g; mv g h; ln -s h link; cat link ../../.{zed,devcontainer}/skill/deep/f; ls -A ../..)");
  CHECK_MESSAGE(result.text.starts_with("here\nx\nx\n.devcontainer\n.idea\n.zed\nskill\n"), result);
  CHECK(real_files(box) == before);
}

TEST_CASE("what the human changes in a real file reaches the session's version, and no edit is lost") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  box.must("mkdir .vscode; seq 9 | tee .envrc .vscode/one .vscode/both >/dev/null");
  CHECK(box.run("sed -i 1s/1/agent/ .envrc .vscode/both; sleep 60 >/dev/null 2>&1 &"));
  box.must("echo human >> .envrc; echo human | tee .vscode/{one,both,new} >/dev/null");
  CHECK_SAYS(box.run("true"), "have both changed ~/project/.vscode/both");
  CHECK(box.run("sed -n '1p;$p' .envrc; cat .vscode/*").text == "agent\nhuman\nhuman\nhuman\nhuman");
  CHECK(box.human("apply .vscode").status == 1);
  CHECK(content_of(box.project + "/.vscode/both") == "human\n");
  CHECK_SAYS(box.human("diff .vscode"), "+agent");
  CHECK(box.human("apply .envrc"));
  CHECK(box.must("sed -n '1p;$p' .envrc") == "agent\nhuman");
}

TEST_CASE("the agent's commits run its hooks, the human's do once they are applied, and a copy is independent") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  std::string make;
  SUBCASE("in the human's repository") { box.init_git(); }
  SUBCASE("in one that the agent made") { make = "git init -q; "; }
  const Result set_up =
      box.run(make + R"(set -e; git remote add origin https://example.test/x; git config alias.c commit
    printf '#!/bin/sh\necho hooked\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; git c -q --allow-empty -m x)");
  CHECK_SAYS(set_up, "hooked");
  CHECK_SAYS(set_up, "(alias.c)");
  CHECK(box.must("git commit -q --allow-empty -m y; git remote; git config alias.c || true") == "origin");
  box.must("git config user.name Human");
  CHECK(box.run("git c -q --allow-empty -m z; git log -1 --format=%an").text == "hooked\nHuman");
  CHECK(box.run("cp -a . /tmp/c && test ! -L /tmp/c/.git/config && git -C /tmp/c remote remove origin"));
  CHECK(box.human("apply .git/hooks .git/config"));
  CHECK(box.must("git c -q --allow-empty -m y; git remote") == "hooked\norigin");
}

TEST_CASE("a held directory keeps its mode when the rules for it change") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  box.init_git();
  box.must("chmod 750 .git/hooks");
  CHECK(box.run("echo x > .git/hooks/pre-commit"));
  CHECK(box.human("profile review"));
  CHECK(box.run("true"));
  CHECK_SAYS(box.human("diff"), "1 change held");
  CHECK(box.human("apply .git/hooks"));
  CHECK(box.must("cat .git/hooks/pre-commit; stat -c %a .git/hooks") == "x\n750");
}

TEST_CASE("directories that hold guarded names can be removed, and the names can be restored") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  box.init_git();
  box.must(R"(git worktree add -q tree; git init -q nested; git -C nested config core.hooksPath own; mkdir nested/own
    touch nested/own/pre-push; mkdir -p node_modules/old/.claude/skills; echo old > node_modules/old/.claude/skills/s)");
  CHECK(box.run("mkdir -p node_modules/new/.claude/skills/x && echo new > node_modules/new/.claude/skills/x/s"));
  CHECK_FALSE(exists(box.project + "/node_modules/new/.claude/skills"));
  CHECK(box.run("mv node_modules/new node_modules/.new && cat node_modules/.new/.claude/skills/x/s").says("new"));
  CHECK(box.run("git worktree remove tree && rm -rf node_modules && git clean -xffdq"));
  CHECK(box.must("ls -A; git worktree list | wc -l") == ".git\nfile\n1");
  CHECK_SAYS(box.human("diff"), "No changes are held");
  CHECK_SAYS(box.human("discard --list"), "node_modules/old/.claude");
  CHECK(box.out("grep -rqx old ~/.local/state/cordon/discarded"));

  // The project's own repository keeps what guards it.
  box.must("echo mine > .git/hooks/pre-commit");
  CHECK_FALSE(box.run("rm -rf .git"));
  CHECK(box.must("cat .git/hooks/pre-commit; grep -c bare .git/config") == "mine\n1");
}

TEST_CASE("git changes nothing where one of its writes is refused, and works after the grant") {
  Sandbox box;
  SKIP_IF(has_gap("listener") || has_gap("renames"));
  make_two_branches(box);
  box.must(
      "git switch -q other; mkdir part; touch part/x; git add .; git commit -qm part; git switch -q main; git checkout "
      "-q other part; git commit -qm part");
  const std::string top = box.project;
  std::string grant;
  SUBCASE("by the human's own rule") {
    SKIP_IF(has_gap("protected-files"));
    box.write_profile("default", R"({"files":{"protect":["z"]}})");
    grant = "~/project/z";
  }
  SUBCASE("by strict") {
    SKIP_IF(has_gap("protected-files"));
    box.must(
        "git switch -q other; git checkout -q main .vscode lefthook.yml; git rm -rq .husky .pre-commit-config.yaml; "
        "git commit -qm less; git switch -q main");
    CHECK(box.human("profile strict"));
    grant = "~/project/.envrc";
  }
  SUBCASE("in a subdirectory") {
    box.project += "/part";
    grant = "~/project";
  }
  const std::string state = "cd " + top + "; git status --porcelain; git branch --show-current; cat a z; ls -A";
  const std::string before = box.must(state);
  const Result refused = box.run("git checkout -q other");
  CHECK_FALSE(refused);
  CHECK_SAYS(refused, "git was stopped, and the work tree is as it was");
  CHECK_SAYS(refused, "/cordon:allow write " + grant + " ");
  CHECK(box.must(state) == before);
  CHECK_SAYS(box.human("diff"), "No changes are held");
  CHECK(box.human("allow write " + grant));
  CHECK(box.run("git checkout -q other"));
  CHECK(box.run("git status --porcelain; git show -s --format=%D").text == "HEAD -> other");
}

TEST_CASE("git clean removes nothing if it may not remove everything") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  box.init_git();
  box.must("mkdir -p build/deep; echo built > build/deep/o; ln -s deep build/link; echo mine > notes; echo x > zz");
  CHECK(box.human("deny write notes"));
  const std::string before = real_files(box);
  CHECK_SAYS(box.run("git clean -xfd"), "the user's deny write ~/project/notes");
  CHECK(real_files(box) == before);
  CHECK(box.run("git clean -xfdq -e notes; ls").text == "file\nnotes");
}

TEST_CASE("a refused write is explained from the system call, whatever the program prints") {
  Sandbox box;
  SKIP_IF(has_gap("listener"));
  const std::string swallow = "python3 -c 'import os, sys\ntry: open(sys.argv[1], \"w\")\nexcept OSError: pass' ";
  CHECK(box.run(swallow + "fine").text.empty());
  const Result quiet = box.run(swallow + "$OUTSIDE/new");
  CHECK(quiet);
  CHECK_SAYS(quiet, "refused to write " + box.outside + "/new");
  CHECK_FALSE(exists(box.outside + "/new"));
  CHECK_SAYS(box.out("cordon run --session s -- mkdir $OUTSIDE/dir 2>&1 | cat"),
             "/cordon:allow write " + box.outside + "/dir");
  CHECK_SAYS(box.human("log --denied"), "/outside/new");
  // It would fail outside too.
  CHECK(box.run(swallow + "$OUTSIDE/no/such/place").text.empty());
}

TEST_CASE("Python's refused bytecode cache is not worth a notice") {
  Sandbox box;
  box.must("echo 'print(1)' > $OUTSIDE/lib.py");
  const std::string import = "PYTHONPATH=$OUTSIDE python3 -c 'import lib'";
  CHECK(box.run(import).text == "1");
  CHECK_FALSE(exists(box.outside + "/__pycache__"));
  box.must(import + "; rm $OUTSIDE/__pycache__/*.pyc");
  CHECK(box.run(import).text == "1");
  CHECK(box.must("ls $OUTSIDE/__pycache__").empty());
}

TEST_CASE("in a layer, git is told why it cannot move a directory") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  box.must("mkdir d; touch d/x");
  box.init_git();
  CHECK(box.human("profile review"));
  CHECK_SAYS(box.run("git mv d e"), "Use `mv`, and then `git add -A`");
  CHECK(box.run("mv d e && git add -A && git status --porcelain").says("R  d/x -> e/x"));
}

}  // namespace cordon::test
