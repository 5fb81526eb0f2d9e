#include <doctest/doctest.h>
#include <sys/wait.h>

#include <csignal>

#include "git/index.hpp"
#include "git/tips.hpp"
#include "os/json_fields.hpp"
#include "scratch.hpp"

namespace cordon::test {
namespace {

/// The human's repository. `.envrc` holds "one" on main and "two" on other, and bare has no such file.
struct BranchedProject {
  BranchedProject() {
    make_directories(project);
    human(R"(git init -q -b main; put README hello; git branch bare; put .envrc one
             git switch -qc other; put .envrc two; put .vscode/tasks.json tasks; git switch -q main)");
  }

  void shell(const std::string& script) const {
    const std::string helpers =
        R"sh(put() { mkdir -p "$(dirname "$1")"; printf %s "$2" >"$1"; git add "$1"; git commit -qm "$2"; }
      object() { echo .git/objects/$(git rev-parse "$1" | sed 's|..|&/|'); }
    )sh";
    const Output output = capture({{"/bin/sh", "-ec", helpers + script},
                                   {"PATH=" + environment_value("PATH"), "HOME=" + scratch.path,
                                    "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + scratch.path,
                                    "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.invalid"},
                                   project,
                                   60});
    REQUIRE_MESSAGE(output.status == 0, output.text);
  }
  void human(const std::string& script) {
    shell(script);
    log.observe(Who::Human);
  }
  void agent(const std::string& script) {
    log.begin_activity();
    shell(script);
    log.end_activity();
  }

  /// An empty content stands for no file.
  bool lands(const std::string& own, const std::string& real = "one", const std::string& path = ".envrc",
             unsigned mode = 0100644) const {
    const auto id = [](const std::string& text) { return text.empty() ? "" : git_hex_id(git_blob_id(text)); };
    const LandingQuestion question{git, own_git, log.history(), {{path, id(own), mode, id(real)}}};
    LandingAnswer answer;
    read_json(parse_json(answer_landing_question(to_text(json_of(question)))), answer);
    return answer.paths == Strings{path};
  }
  std::string last_entry() const {
    const auto tips = log.history();
    return tips.empty() ? "" : word_for(tips.back().who) + " " + tips.back().branch;
  }
  std::string log_file() const { return fmt::format("{}/branches/{:016x}/log.json", state, name_hash(git)); }

  ScratchDirectory scratch;
  std::string state = scratch.path + "/state";
  std::string project = scratch.path + "/project";
  std::string git = project + "/.git";
  std::string own_git = git;
  BranchLog log{state, project, git};
};

}  // namespace

TEST_CASE("landing: a switch to the human's branch lands its files, and nothing else") {
  BranchedProject box;
  box.agent("git switch -q other");
  CHECK(box.lands("two"));
  CHECK(box.lands("tasks", "", ".vscode/tasks.json"));
  CHECK_FALSE(box.lands("three"));
  CHECK_FALSE(box.lands("two", "one", ".envrc", 0100755));
  CHECK_FALSE(box.lands("two", "", ".vscode/tasks.json"));
  for (const char* path : {"", "/.envrc", "../.envrc", "./.envrc"}) {
    CHECK_FALSE(box.lands("two", "", path));
    CHECK_FALSE(box.lands("", "", path));
  }
  for (const char* request : {"", "[]", "{}", R"({"common_directory":1})"})
    CHECK(answer_landing_question(request) == R"({"paths":[]})");
}

TEST_CASE("landing: a branch that the agent made, moved or fetched into does not count") {
  for (const char* script : {"git switch -qc topic/new; put .envrc new", "git switch -q other; put .envrc new",
                             "git clone -q . ../far; (cd ../far; put .envrc new); git fetch -q ../far +main:other"}) {
    CAPTURE(script);
    BranchedProject box;
    box.agent(script);
    box.human("true");
    CHECK_FALSE(box.lands("new"));
    BranchedProject control;
    control.human(script);
    CHECK(control.lands("new"));
  }
}

TEST_CASE("landing: the human's commit on top of the agent's does not make the agent's file land") {
  BranchedProject box;
  box.agent("put .envrc new");
  box.human("put README more; git branch copy");
  CHECK_FALSE(box.lands("new"));
  box.shell("cp $(object main~) ../kept; rm -f $(object main~)");
  CHECK_FALSE(box.lands("new"));
  box.human("mv ../kept $(object main~); put .envrc newer");
  CHECK(box.lands("newer"));
}

TEST_CASE("landing: an unusual tree does not hide that the agent had a file first") {
  // git itself writes neither of these entries, but it reads both.
  for (const std::string entry : {"100664 .envrc", "100644 .vscode/new"}) {
    BranchedProject box;
    replace_file(box.scratch.path + "/tree", entry + '\0' + git_blob_id("new"));
    box.agent(R"(printf new | git hash-object -w --stdin
                 git branch odd $(git commit-tree -m odd $(git hash-object -w -t tree --literally ../tree)))");
    box.human("git switch -qf odd; git read-tree --empty; git read-tree odd; put README more");
    CHECK_FALSE(box.lands("new", "", entry.substr(entry.find(' ') + 1)));
    CHECK(box.lands("two"));
  }
}

TEST_CASE("landing: the branch must have the file both now and as the human last left it") {
  BranchedProject box;
  box.agent("git tag old other; git switch -q other; put README more; git switch -q main");
  CHECK(box.lands("two"));
  box.agent("git branch -f other main");
  CHECK_FALSE(box.lands("two"));
  SUBCASE("the human has moved it") { box.human("git branch -f other bare"); }
  SUBCASE("the human has deleted it") { box.human("git branch -D other"); }
  box.agent("git branch -f other old");
  CHECK_FALSE(box.lands("two"));
}

TEST_CASE("landing: a forged object under the id of a human's commit or tree is not believed") {
  for (const std::string part : {"", "^{tree}", ":.vscode"}) {
    BranchedProject box;
    box.agent("git switch -q --detach other; put .vscode/tasks.json forged");
    CHECK(box.lands("tasks", "", ".vscode/tasks.json"));
    box.agent(fmt::format("cp -f $(object HEAD{0}) $(object other{0})", part));
    CHECK_FALSE(box.lands("forged", "", ".vscode/tasks.json"));
  }
}

TEST_CASE("landing: replace refs and alternates are not followed") {
  BranchedProject box;
  box.agent("git switch -q --detach other; put .envrc forged; git replace other HEAD");
  CHECK_FALSE(box.lands("forged"));
  CHECK(box.lands("two"));
  box.agent("mv .git/objects ../far; mkdir -p .git/objects/info; echo $HOME/far >.git/objects/info/alternates");
  CHECK_FALSE(box.lands("two"));
}

TEST_CASE("landing: a commit beyond the size limit is not read") {
  BranchedProject box;
  box.human("put .envrc new");
  CHECK(box.lands("new"));
  box.human("yes | head -c 5000000 >../message; git commit -q --allow-empty -F ../message");
  CHECK_FALSE(box.lands("new"));
}

TEST_CASE("landing: packed branches and objects count like loose ones") {
  BranchedProject box;
  const size_t entries = box.log.history().size();
  box.agent("git tag -am tag tag; git gc -q; test ! -e .git/refs/heads/other; test ! -e $(object other)");
  CHECK(box.log.history().size() == entries);
  CHECK(box.lands("two"));
  box.agent("git branch -f other main");
  CHECK_FALSE(box.lands("two"));
}

TEST_CASE("landing: uncommitted real content is neither overwritten nor deleted") {
  BranchedProject box;
  box.agent("git switch -q bare");
  for (const char* own : {"two", ""}) {
    CHECK_FALSE(box.lands(own, "edited"));
    CHECK(box.lands(own, "one"));
  }
}

TEST_CASE("landing: a symlink does not land") {
  BranchedProject box;
  box.human("ln -sf target .envrc; git commit -qam link");
  CHECK_FALSE(box.lands("target", "one", ".envrc", 0120000));
  CHECK_FALSE(box.lands("target"));
  CHECK_FALSE(box.lands(""));
  CHECK(box.lands("two"));
}

TEST_CASE("landing: a deletion lands only on a branch where the human left the file out") {
  BranchedProject box;
  CHECK_FALSE(box.lands(""));
  box.agent("git switch -q bare; put README more");
  CHECK(box.lands(""));
  SUBCASE("HEAD is detached") { box.agent("git switch -q --detach"); }
  SUBCASE("the branch is the agent's") { box.agent("git switch -qc new"); }
  SUBCASE("the branch has the file now") { box.agent("put .envrc new"); }
  SUBCASE("the agent removed it first") {
    box.agent("git switch -q main; git rm -q .envrc; git commit -qm gone");
    box.human("put README top");
  }
  SUBCASE("the agent removed it after the human had added it") {
    box.human("put .envrc one");
    box.agent("git rm -q .envrc; git commit -qm gone");
    box.human("put README top");
  }
  CHECK_FALSE(box.lands(""));
}

TEST_CASE("landing: a linked worktree goes by its own HEAD") {
  BranchedProject box;
  box.human("git worktree add -q ../linked bare");
  CHECK_FALSE(box.lands(""));
  box.own_git = box.git + "/worktrees/linked";
  CHECK(box.lands(""));
}

TEST_CASE("landing: while one session is active, every session's look is the agent's") {
  BranchedProject box;
  BranchLog second(box.state, box.scratch.path + "/linked", box.git);
  second.begin_activity();
  box.agent("true");
  box.human("git branch during");
  CHECK(box.last_entry() == "agent during");
  second.end_activity();
  box.human("git branch after");
  CHECK(box.last_entry() == "human after");
}

TEST_CASE("landing: a killed activity makes one more look the agent's") {
  BranchedProject box;
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    box.log.begin_activity();
    kill(getpid(), SIGKILL);
  }
  REQUIRE(wait_for(child) == 128 + SIGKILL);
  box.human("put .envrc new");
  CHECK_FALSE(box.lands("new"));
  box.human("put .envrc newer");
  CHECK(box.lands("newer"));
}

TEST_CASE("landing: branches that the agent left unreadable are the agent's once they can be read") {
  for (const char* damage : {"mkfifo .git/packed-refs", "echo junk >.git/packed-refs", "mkdir .git/reftable",
                             "ln -s main .git/refs/heads/odd", "mkfifo .git/refs/heads/odd"}) {
    CAPTURE(damage);
    BranchedProject box;
    box.agent(std::string("put .envrc new; ") + damage);
    CHECK_FALSE(box.lands("two"));
    box.human("true");
    box.human("rm -rf .git/packed-refs .git/reftable .git/refs/heads/odd");
    CHECK_FALSE(box.lands("new"));
    CHECK(box.lands("two"));
  }
}

TEST_CASE("landing: a branch that is written in place is noticed") {
  BranchedProject box;
  // Stamps count only once they are older than a tick of the file system's clock.
  box.human("sleep 1.2");
  box.shell("cat .git/refs/heads/main >.git/refs/heads/bare");
  box.log.observe(Who::Agent);
  CHECK(box.last_entry() == "agent bare");
}

TEST_CASE("landing: a damaged or full log starts again with every tip as the agent's") {
  BranchedProject box;
  CHECK(box.lands("two"));
  SUBCASE("it is cut short") { replace_file(box.log_file(), read_file(box.log_file()).value_or("").substr(0, 200)); }
  SUBCASE("it is missing") { remove_tree(box.log_file()); }
  SUBCASE("it is full") {
    Json log = parse_json(read_file(box.log_file()).value_or(""));
    const Json last = log["tips"].back();
    while (log["tips"].size() < kMaxTips) log["tips"].push_back(last);
    replace_file(box.log_file(), to_text(log));
  }
  box.human("put README more");
  CHECK(box.log.history().size() == 3);
  CHECK_FALSE(box.lands("two"));
  box.human("put .envrc new");
  CHECK(box.lands("new"));
}

TEST_CASE("landing: a repository that takes the place of a project's first one starts as the agent's") {
  BranchedProject box;
  box.shell("cp -R .git ../second; cp -R .git ../third");
  BranchLog replaced(box.state, box.project, box.scratch.path + "/second");
  replaced.observe(Who::Human);
  CHECK(replaced.history().at(0).who == Who::Agent);
  BranchLog control(box.state, box.scratch.path + "/unrelated", box.scratch.path + "/third");
  control.observe(Who::Human);
  CHECK(control.history().at(0).who == Who::Human);
}

}  // namespace cordon::test
