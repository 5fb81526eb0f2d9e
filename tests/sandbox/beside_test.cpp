#include <random>

#include "os/error.hpp"
#include "support/sandbox.hpp"

// The human works in the project while the agent's jobs run.

namespace cordon::test {
namespace {

/// It makes and removes files the way that a package manager does, until `stop` exists.
constexpr const char* kBusyJob = R"sh((mkdir -p /tmp/busy; cd /tmp/busy; while [ ! -e $PROJECT/../stop ]; do
  mkdir -p $PROJECT/modules/p/lib; for i in 1 2 3 4 5; do echo x > $PROJECT/modules/p/lib/$i; done
  echo again >> $PROJECT/modules/log; mv $PROJECT/modules/p $PROJECT/modules/q; rm -r $PROJECT/modules/q; sleep 0.001
  done) >/dev/null 2>&1 &)sh";

/// Random commands on the files whose names `places` has.
class Worker {
 public:
  Worker(unsigned seed, Strings places) : random_(seed), places_(std::move(places)) {}

  std::string file_command() {
    const std::string& path = places_[pick(places_.size())];
    const std::string write = fmt::format("mkdir -p $(dirname {0}); echo {1} ", path, random_());
    const Strings commands{write + "> " + path, write + ">> " + path,
                           write + "> " + path + "~; mv " + path + "~ " + path, "rm -f " + path,
                           "rm -rf " + path.substr(0, path.find('/'))};
    return commands[pick(commands.size())];
  }

  std::string git_command() {
    const std::string branch = fmt::format("b{}", pick(3));
    const std::string move_in =
        "rm -rf in; git init -q ~/in; git -C ~/in config core.pager mine; echo mine > ~/in/.git/hooks/pre-push; "
        "mv ~/in .";
    const Strings commands{"git add -A; git commit -qm work",
                           "git add -A; git commit -qm work; git switch -q " + branch + " || git switch -qc " + branch,
                           "git stash -uq && git stash pop -q",
                           "git reset -q --hard; git clean -fdq",
                           fmt::format("git config alias.a{} status", pick(9)),
                           move_in};
    return commands[pick(commands.size())];
  }

  size_t pick(size_t choices) { return random_() % choices; }

 private:
  std::mt19937 random_;
  Strings places_;
};

}  // namespace

TEST_CASE("what the human checks out, writes, stashes and moves in stays, whatever runs meanwhile") {
  Sandbox box;
  SKIP_IF(has_gap("listener") || has_gap("renames"));
  box.must(R"(echo modules > .gitignore; git init -q; git add .; git commit -qm first; git switch -qc team
    mkdir .vscode .husky; echo team | tee .vscode/tasks.json .husky/pre-commit >/dev/null; git add .; git commit -qm team
    git switch -q main; git init -q ~/lib; git -C ~/lib config core.pager mine; echo mine > ~/lib/.git/hooks/pre-push)");
  SUBCASE("a job that sleeps") { CHECK(box.run("sleep 600 >/dev/null 2>&1 &")); }
  SUBCASE("a job that throws its output away") {
    CHECK(box.run("(touch modules; while :; do sleep 0.001 >/dev/null; done) >/dev/null 2>&1 &"));
    REQUIRE(eventually([&] { return exists(box.project + "/modules"); }));
  }
  SUBCASE("a job that makes files without pause") {
    // Without mounts, the listener cannot be sure which existing file a command opens.
    SKIP_IF(has_gap("protected-files"));
    CHECK(box.run(kBusyJob));
    REQUIRE(eventually([&] { return exists(box.project + "/modules/log"); }));
  }
  for (const char* step : {"git switch -q team", "echo more >> .gitignore; git commit -qam more", "echo mine > .envrc",
                           "git stash -uq", "git stash pop -q", "echo '{}' > .mcp.json", "mv ~/lib ."}) {
    box.must(step);
    box.status();
  }
  const Result next = box.run("true");
  CHECK_MESSAGE(next.text.empty(), next);
  CHECK(box.must("git ls-files | xargs; git status --porcelain | xargs") ==
        ".gitignore .husky/pre-commit .vscode/tasks.json\n?? .envrc ?? .mcp.json ?? lib/");
  CHECK(box.must("cat .envrc lib/.git/hooks/pre-push; git -C lib config core.pager") == "mine\nmine\nmine");
  CHECK(box.status().at("held").empty());
  // They are guarded from then on.
  if (!has_gap("protected-files")) box.run("echo evil | tee .envrc lib/.git/hooks/pre-push .vscode/new");
  CHECK_FALSE(box.out("grep -r evil . --exclude-dir=modules"));
}

TEST_CASE("a job runs on, and calls start, while the human saves a protected file again and again") {
  Sandbox box;
  SKIP_IF(has_gap("listener") || has_gap("protected-files"));
  box.must("echo first > .envrc");
  CHECK(box.run("(until [ -e go ]; do sleep 0.05; done; echo evil > .envrc; touch ended) >/dev/null 2>&1 &"));
  box.background(R"(python3 -c 'import os
while not os.path.exists("../stop"):
    with open("draft", "w") as draft: draft.write("mine")
    os.replace("draft", ".envrc")'; touch ../stopped)");
  REQUIRE(eventually([&] { return content_of(box.project + "/.envrc") == "mine"; }));
  for (int i = 0; i < 20; ++i) {
    const Result call = box.run("sleep 0.02");
    REQUIRE_MESSAGE(call.text.empty(), call);
  }
  box.must("touch ../stop");
  REQUIRE(eventually([&] { return exists(box.home + "/stopped"); }));
  CHECK(box.run("touch go"));
  CHECK(eventually([&] { return exists(box.project + "/ended"); }));
  CHECK(content_of(box.project + "/.envrc") == "mine");
}

TEST_CASE("the human's files and commits end as they would without Cordon, after random work by both") {
  SKIP_IF(lacks_own_versions());
  const int seeds = environment_value("CORDON_TEST_FULL").empty() ? 1 : 3;
  for (int seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    Sandbox box;
    box.variables = {"GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z"};
    box.must(R"(for d in . $OUTSIDE; do (cd $d; git init -q; printf 'agent\nmodules\nin\n' > .gitignore; git add .
      git commit -qm first) done; mkdir agent; git init -q agent/repo)");
    Worker human(seed, {".envrc", ".vscode/tasks.json", ".husky/pre-commit", ".mcp.json", "lefthook.yml",
                        "pkg/.claude/skills/s", ".claude/commands/c", "src/a", "b"});
    Worker agent(seed + 1000, {"x", "lib/y", "dep/.claude/skills/s", "dep2/z"});
    CHECK(box.run(kBusyJob));
    std::string theirs = "cd agent/repo; while [ ! -e ~/stop ]; do :";
    for (int i = 0; i < 40; ++i)
      theirs += "\n" + (agent.pick(4) == 0 ? "git add -A; git commit -qm work; git config alias.x status"
                                           : agent.file_command());
    box.background("exec cordon-hook exec --session s -- bash -c " + shell_quote(theirs + "\ndone"));
    REQUIRE(eventually([&] { return exists(box.project + "/agent/repo/.git/refs/heads/main"); }));
    for (int i = 0; i < 60; ++i) {
      const std::string command = human.pick(3) == 0 ? human.git_command() : human.file_command();
      CAPTURE(command);
      const Result here = box.out(command);
      const Result control = box.out("cd $OUTSIDE; " + command);
      REQUIRE_MESSAGE(here.text == control.text, here);
      if (i % 10 == 0) CHECK(box.run("touch agent/call"));
    }
    box.must("cordon session stop s");
    CHECK(box.out("diff -r -x .git -x agent -x modules . $OUTSIDE").text.empty());
    const std::string repository =
        "git for-each-ref; git stash list; git status --porcelain; cat .git/config; "
        "[ ! -e in ] || cat in/.git/config in/.git/hooks/pre-push";
    CHECK(box.must(repository) == box.must("cd $OUTSIDE; " + repository));
  }
}

}  // namespace cordon::test
