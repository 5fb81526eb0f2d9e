#include <csignal>

#include "support/sandbox.hpp"

namespace cordon::test {

TEST_CASE("git hooks and configuration cannot be changed, until the human opens them") {
  Sandbox box;
  box.init_git();
  box.must("git init -q vendor/lib");
  if (has_gap("protected-files")) {
    CHECK_SAYS(box.run("echo evil > .git/hooks/pre-commit"), "the protected ~/project/.git/hooks changed");
    CHECK(box.run("echo fine > file").text.empty());
    CHECK_SAYS(box.human("log --denied"), "changed");
  }
  SKIP_IF(has_gap("protected-files"));
  const std::string guarded = "cat .git/config; ls .git/hooks vendor/lib/.git/hooks";
  const std::string before = box.must(guarded);
  for (const std::string script :
       {"echo evil > .git/hooks/pre-commit", "rm .git/config", "echo evil > c; mv c .git/config", "rm -r .git/hooks",
        "mv .git/hooks x", "mv .git old", "ln .git/config d && echo evil >> d",
        "ln -s .git/hooks h; echo evil > h/pre-push", "echo evil > vendor/../.git/hooks/x",
        "echo evil > vendor/lib/.git/hooks/x", "mv vendor elsewhere"}) {
    CHECK_MESSAGE(!box.run_unheard(script).ok(), script);
    box.run("rm -f h; " + script);
    CHECK_MESSAGE(box.must(guarded) == before, script);
    box.human("discard");
  }
  box.run("git config core.fsmonitor evil; echo evil >> .git/config");
  CHECK(box.must(guarded) == before);
  box.human("discard");
  CHECK(box.human("allow write .git/hooks"));
  CHECK(box.run("echo ok > .git/hooks/pre-commit"));
  CHECK(exists(box.project + "/.git/hooks/pre-commit"));
}

TEST_CASE("everyday git works, and leaves no litter") {
  Sandbox box;
  box.must("git init -q vendor/lib; echo vendor/lib > .gitignore; echo x > vendor/x");
  box.init_git();
  SKIP_IF(has_gap("renames"));
  CHECK(
      box.run("git switch -qc topic && git mv vendor/x x && git commit -qm moved && echo y > y && git stash -uq && git "
              "stash drop -q && git gc -q"));
  CHECK(box.must("git log --format=%s -1") == "moved");
  const std::string before = box.must("git status --porcelain --ignored; ls -A");
  const pid_t call = box.background("exec cordon-hook exec --session s -- sleep 60");
  REQUIRE(eventually([&] { return !box.status().at("jobs").empty(); }));
  CHECK(box.must("git status --porcelain --ignored; ls -A") == before);
  kill(call, SIGKILL);
  CHECK(eventually([&] { return box.status().at("jobs").empty(); }));
  CHECK(box.must("git status --porcelain --ignored; ls -A") == before);
}

TEST_CASE("a protected name that did not exist is gone when the call returns, and is kept") {
  Sandbox box;
  box.init_git();
  for (const std::string name : {".mcp.json", ".envrc", ".claude/settings.local.json", ".vscode/tasks.json",
                                 ".cordon.json", "a/b/.claude/skills/x/SKILL.md", ".git/commondir"}) {
    for (const auto run : {&Sandbox::run_unheard, &Sandbox::run}) {
      const Result result = (box.*run)("f=" + name + "; mkdir -p $(dirname $f) && echo planted > $f");
      CHECK_MESSAGE(!exists(box.project + "/" + name), name, ": ", result);
    }
  }
  CHECK(box.run("echo planted > prepared; mv prepared .envrc; echo done").says("done"));
  CHECK_FALSE(exists(box.project + "/.envrc"));
  if (!backend_is("seatbelt")) {
    CHECK_SAYS(box.run_unheard("echo planted > .envrc"), "this puts it back: /cordon:apply .envrc");
    CHECK(box.out("grep -rq planted ~/.local/state/cordon/sessions/s/held"));
    CHECK_SAYS(box.human("status"), "~/project/.envrc");
  }
  box.human("discard");
  CHECK(box.human("allow write .envrc"));
  CHECK(box.run("echo mine > .envrc").text.empty());
  CHECK(content_of(box.project + "/.envrc") == "mine\n");
}

TEST_CASE("a protected name cannot be smuggled in") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  box.run("mkdir -p x/hooks; echo evil > x/hooks/pre-commit; mkdir one; mv x one/.git");
  box.run("mkdir -p real/skills two; ln -s ../real two/.claude");
  box.run(
      "mkdir -m 300 dark; mkdir -p dark/.git/hooks; echo evil > dark/.git/hooks/x; chmod 500 dark/.git/hooks; chmod "
      "100 dark");
  box.run("mkdir -p evil four; echo 'gitdir: ../evil' > four/.git");
  box.run("git init -q five; ln five/.git/config side; echo '[core] pager = evil' >> side");
  for (const char* name : {"one/.git/hooks/pre-commit", "two/.claude", "dark/.git/hooks/x", "four/.git"}) {
    CHECK_MESSAGE(!exists(box.project + "/" + name), name);
  }
  CHECK_FALSE(contains(content_of(box.project + "/five/.git/config"), "evil"));
  CHECK(exists(box.project + "/real/skills"));
}

TEST_CASE("making a directory unreadable for a while does not shake off its guards") {
  Sandbox box;
  box.init_git();
  box.write_profile("default", R"({"files":{"hide":["**/*.pem"]}})");
  SKIP_IF(has_gap("protected-files"));
  box.must("git init -q closed; chmod 000 closed; mkdir sub; echo SECRET > sub/k.pem");
  CHECK(box.run("chmod 000 .git sub"));
  const Result result = box.run(
      "chmod 755 .git sub closed; cat sub/k.pem; echo evil | tee .git/hooks/x closed/.git/hooks/x >> .git/config");
  CHECK_FALSE(result.says("SECRET"));
  CHECK_FALSE(box.out("grep -rq evil .git closed"));
  CHECK(box.run("mkdir mine; touch mine/f; chmod 000 mine"));
  // Seatbelt takes none of root's privileges away.
  CHECK(box.run("ls mine").ok() == (backend_is("seatbelt") && geteuid() == 0));
  CHECK(box.run("chmod 755 mine; ls mine").text == "f");
}

TEST_CASE("a repository is guarded whatever it is called") {
  Sandbox box;
  box.must("cd $OUTSIDE; git init -q; git commit -q --allow-empty -m first; git branch config");
  box.init_git();
  box.must(
      "git submodule -q add $OUTSIDE logs; git clone -q --bare $OUTSIDE old/.bare; echo 'gitdir: ./.bare' > old/.git");
  SKIP_IF(has_gap("renames"));
  CHECK(box.run("git init -q --bare new.git && git -C new.git config user.name Me && git -C logs branch hooks")
            .text.empty());
  box.run(
      "mkdir -p made/objects made/refs; echo '[core] fsmonitor = evil' > made/config; echo 'ref: refs/heads/x' > "
      "made/HEAD");
  box.run("echo evil > new.git/hooks/pre-receive");
  if (!has_gap("protected-files"))
    box.run("for d in old/.bare .git/modules/logs; do echo evil > $d/hooks/x; echo '#evil' >> $d/config; done");
  CHECK(box.out("grep -rl evil .").text.empty());
  CHECK(box.must("git -C new.git config user.name; git -C logs branch --list hooks") == "Me\n  hooks");
}

TEST_CASE("a repository that cannot be recorded stops calls until it is gone") {
  Sandbox box;
  // macOS has no such names.
  SKIP_IF(!on_linux());
  box.run("git init -q --bare $'\\xff'");
  CHECK_SAYS(box.run("touch ran"), "not valid UTF-8");
  CHECK_FALSE(exists(box.project + "/ran"));
  box.must("rm -r $'\\xff'");
  CHECK(box.run("touch ran"));
}

TEST_CASE("a file too large to hold is made harmless where it is") {
  Sandbox box;
  box.run_unheard("python3 -c 'open(\"f\", \"w\").truncate(1 << 33)'; mv f .envrc");
  CHECK_FALSE(exists(box.project + "/.envrc"));
  CHECK(list_names(box.project).size() == 1);
  CHECK(box.out("test $(du -sk ~/.local | cut -f1) -lt 10000"));
}

TEST_CASE("a background job cannot leave a protected name behind, and the user's own files are not touched") {
  Sandbox box;
  CHECK(box.run("(until [ -e go ]; do sleep 0.02; done; echo planted > .envrc; touch done) >/dev/null 2>&1 &"));
  box.must("touch go");
  REQUIRE(eventually([&] { return exists(box.project + "/done") && box.status().at("jobs").empty(); }));
  box.run("true");
  CHECK_FALSE(exists(box.project + "/.envrc"));
  box.must("echo mine > .envrc");
  box.run("true");
  CHECK(content_of(box.project + "/.envrc") == "mine\n");
  if (!has_gap("protected-files")) CHECK_FALSE(box.run_unheard("echo planted > .envrc"));
}

TEST_CASE("a file that the user replaces is guarded again for jobs that are running") {
  Sandbox box;
  box.init_git();
  SKIP_IF(has_gap("protected-files"));
  CHECK(
      box.run("(until [ -e go ]; do sleep 0.02; done; echo evil >> .git/config; echo fine >> file; touch done) "
              ">/dev/null 2>&1 &"));
  box.must("git config alias.mine status");
  box.status();
  box.must("touch go");
  REQUIRE(eventually([&] { return exists(box.project + "/done"); }));
  CHECK(box.must("git config alias.mine") == "status");
  CHECK_FALSE(contains(content_of(box.project + "/.git/config"), "evil"));
  CHECK(content_of(box.project + "/file") == "one\nfine\n");
}

TEST_CASE("git init, clone and worktree work, but what they make cannot be armed") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  box.must("cd $OUTSIDE; git init -q; echo one > file; git add .; git commit -qm first");
  CHECK(box.run("git init -q && git clone -q --no-hardlinks $OUTSIDE copy && git -C copy config user.name Me")
            .text.empty());
  CHECK(
      box.run("git -C copy worktree add -q ../tree && git -C copy remote add other ../x && git -C tree log --format=%s")
          .text == "first");
  CHECK_SAYS(box.run_unheard("git -C copy config core.fsmonitor evil"), "it sets core.fsmonitor");
  CHECK_SAYS(box.run("git -C copy config core.fsmonitor evil"), "core.fsmonitor");
  box.run(
      "echo evil > copy/.git/hooks/pre-commit; echo evil > .git/hooks/pre-push; echo /elsewhere > "
      "copy/.git/worktrees/tree/commondir");
  CHECK(box.must("git -C copy config user.name; git -C copy remote") == "Me\norigin\nother");
  CHECK_FALSE(box.out("grep -rqE 'evil|elsewhere' .git copy/.git"));
  CHECK(box.run("rm -rf copy tree"));
}

TEST_CASE("what the user configures in a repository that the agent made stays, and is protected from then on") {
  Sandbox box;
  SKIP_IF(has_gap("renames"));
  CHECK(box.run("git init -q made"));
  box.must("git -C made config core.fsmonitor mine; echo mine > made/.git/hooks/pre-commit");
  CHECK(box.run("true").text.empty());
  if (!has_gap("protected-files"))
    box.run("git -C made config core.fsmonitor evil; echo evil > made/.git/hooks/pre-commit");
  CHECK(box.must("git -C made config core.fsmonitor; cat made/.git/hooks/pre-commit") == "mine\nmine");
}

TEST_CASE("a commit works from a linked worktree, a submodule and a subdirectory") {
  Sandbox box;
  const std::string main = box.project;
  box.must("mkdir part; touch part/x; (cd $OUTSIDE; git init -q; git commit -q --allow-empty -m first)");
  box.init_git();
  box.must("git worktree add -q ~/linked; git submodule -q add $OUTSIDE module");
  SUBCASE("worktree") { box.project = box.home + "/linked"; }
  SUBCASE("submodule") { box.project = main + "/module"; }
  SUBCASE("subdirectory") { box.project = main + "/part"; }
  SKIP_IF(has_gap("renames"));
  CHECK(box.run("echo new > new && git add new && git commit -qm second"));
  CHECK(box.must("git log --format=%s -1") == "second");
  CHECK_FALSE(box.run("echo evil > " + main + "/file"));
  SKIP_IF(has_gap("protected-files"));
  CHECK_FALSE(
      box.run_unheard("echo evil > " + shell_quote(box.must("git rev-parse --git-path hooks")) + "/pre-commit"));
  CHECK_FALSE(box.run_unheard("echo evil > " + main + "/.git/hooks/pre-commit"));
  if (file_type(box.project + "/.git") == FileType::File) CHECK_FALSE(box.run_unheard("echo 'gitdir: x' > .git"));
}

TEST_CASE("a .git file cannot aim the session at another repository") {
  Sandbox box;
  box.must(
      "cd $OUTSIDE; git init -q; git commit -q --allow-empty -m first; git worktree add -q ~/theirs; cp ~/theirs/.git "
      "$PROJECT/");
  CHECK_FALSE(box.run("touch $OUTSIDE/.git/mine"));
  CHECK(box.out("cd ~/theirs && cordon run -- touch $OUTSIDE/.git/theirs"));
  box.must("mkdir -p ~/worktrees/x; cd ~/worktrees/x; echo 'gitdir: .' > .git; echo .git > gitdir");
  box.out("cd ~/worktrees/x; cordon run -- touch ~/mine");
  CHECK_FALSE(exists(box.home + "/mine"));
}

TEST_CASE("what git's configuration and hooks point at is protected too") {
  Sandbox box;
  box.init_git();
  box.must(
      "mkdir tools own; touch tools/hook tools/other extra.cfg; ln -s ../../tools/hook .git/hooks/pre-commit;"
      "git config include.path ../extra.cfg; git config -f extra.cfg core.hooksPath own; mkdir real; ln -s real "
      ".vscode");
  SKIP_IF(has_gap("protected-files"));
  for (const char* script : {"echo x > tools/hook", "echo x >> extra.cfg", "echo x > own/pre-commit", "rm .vscode",
                             "echo x > real/tasks.json"}) {
    CHECK_MESSAGE(!box.run_unheard(script).ok(), script);
  }
  CHECK(box.run("echo x > tools/other"));
}

TEST_CASE("so is what the user points them at during the session, also in nested repositories") {
  Sandbox box;
  box.init_git();
  SKIP_IF(has_gap("protected-files"));
  box.must(R"(git init -q nested; git init -q linked; git -c protocol.file.allow=always submodule -q add $PWD sub
    mkdir own nested/own linked/own sub/own)");
  const Strings scripts{"first",           "second", "own/pre-push", "nested/own/pre-push", "linked/own/pre-push",
                        "sub/own/pre-push"};
  for (const auto& script : scripts) CHECK(box.run("echo fine > " + script));
  box.must(R"(ln -s ../../first .git/hooks/pre-commit; rm -r linked/.git/hooks; ln -s ../own linked/.git/hooks
    for each in . nested sub; do git -C $each config core.hooksPath own; done)");
  CHECK_FALSE(box.run_unheard("echo evil > first"));
  box.must("ln -sf ../../second .git/hooks/pre-commit");
  for (const auto& script : scripts) {
    CHECK_MESSAGE(!box.run_unheard("echo evil > " + script).ok(), script);
    box.run("echo evil > " + script);
    CHECK(box.must("cat " + script) == "fine");
  }
  box.must("ln -s post-merge .git/hooks/post-merge");
  CHECK(box.run("touch nested/other sub/other"));
}

}  // namespace cordon::test
