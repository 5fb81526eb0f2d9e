#include "support/sandbox.hpp"

// Where there is no listener, a wrapper stops git before a refused write, or puts back what git did.

namespace cordon::test {
namespace {

constexpr const char* kPutBack = "what it had changed was put back";
constexpr const char* kStopped = "it was stopped before it changed anything";

/// Every branch changes `a`, `z` and `part/x`. All but `plain` and `clash` also touch one protected path.
void make_branches(const Sandbox& box) {
  box.must(R"(git init -q; mkdir .vscode part
    echo main | tee .envrc .vscode/s lefthook.yml a z staged unstaged part/x >/dev/null; git add .; git commit -qm first
    branch() { git switch -qc $1 main; echo $1 | tee a z part/x >/dev/null; eval "$2"; git add -A; git commit -qm $1; }
    branch changed 'echo changed | tee .envrc new >/dev/null'; branch deleted 'rm lefthook.yml'
    branch added 'echo {} > .mcp.json'; branch deeper 'mkdir .vscode/d; touch .vscode/d/f'; branch plain; branch clash
    git switch -q main; touch later; git add later; git commit -qm later)");
}

void start_unheard(const Sandbox& box) { box.must(without_listener() + "cordon run --session s -- true"); }

std::string state_of(const Sandbox& box) {
  return box.must(R"sh(cd "$(git rev-parse --show-toplevel)"; git status; git for-each-ref; git stash list
    git ls-files -s; grep -r --exclude-dir=.git . | sort)sh");
}

void check_refused(Sandbox& box, const std::string& command, const std::string& outcome, const std::string& grant) {
  INFO(command);
  const std::string before = state_of(box);
  const Result result = box.run_unheard(command);
  CHECK(result.status == 1);
  CHECK_SAYS(result, ", so " + outcome + "\n        to allow it, the user can type: /cordon:allow write " + grant);
  CHECK(state_of(box) == before);
}

}  // namespace

TEST_CASE("without a listener, git changes nothing where a protected file is refused, and works after the grant") {
  Sandbox box;
  SKIP_IF(has_gap("protected-files"));
  make_branches(box);
  start_unheard(box);
  const std::string envrc = box.project + "/.envrc";
  const std::string vscode = box.project + "/.vscode";
  for (const std::string verb : {"rebase", "merge", "cherry-pick"}) {
    check_refused(box, "git " + verb + " changed", kPutBack, envrc);
    check_refused(box, "git " + verb + " deeper", kPutBack, vscode);
  }
  check_refused(box, "git rm a .envrc", kStopped, envrc);
  check_refused(box, "git diff main changed | git apply", kStopped, envrc);

  box.must("echo one > staged; git add staged; echo two | tee -a staged unstaged > untracked");
  check_refused(box, "git switch changed", kPutBack, envrc);
  check_refused(box, "git -C part switch -c fresh deleted", kPutBack, box.project + "/lefthook.yml");
  check_refused(box, "git switch added", kPutBack, box.project + "/.mcp.json");
  check_refused(box, "git switch deeper", kPutBack, vscode);
  check_refused(box, "git rebase --autostash changed", kPutBack, envrc);
  check_refused(box, "git reset --hard changed", kStopped, envrc);

  box.must("echo human >> .envrc; touch .vscode/untracked");
  for (const std::string command : {"git stash", "git reset --hard", "git restore ."})
    check_refused(box, command, kStopped, envrc);
  check_refused(box, "git clean -fdq", kStopped, vscode);

  CHECK(box.human("allow write .envrc"));
  CHECK(box.human("allow write .vscode"));
  CHECK(box.run_unheard("git stash -q && git clean -fdq && git switch -q changed && git rebase -q main"));
  CHECK(box.must("git status --porcelain; cat .envrc") == "changed");
}

TEST_CASE("without a listener, conflicts, other failures and the human's edits are left as they are") {
  Sandbox box;
  SKIP_IF(has_gap("protected-files"));
  make_branches(box);
  box.must(R"(printf '#!/bin/sh\necho ran >> .git/runs; eval "$MEANWHILE"\n' > .git/hooks/post-checkout
    chmod +x .git/hooks/post-checkout)");
  start_unheard(box);
  CHECK(box.run_unheard("git switch -q plain").text.empty());
  for (const std::string verb : {"merge", "rebase"}) {
    const Result conflict = box.run_unheard("git " + verb + " clash");
    CHECK(conflict.status == 1);
    CHECK_FALSE_MESSAGE(conflict.says("cordon:"), conflict);
    CHECK(box.must("git status --porcelain a") == "UU a");
    CHECK(box.run_unheard("git " + verb + " --abort").text.empty());
  }
  box.must("echo edit > a");
  const Result blocked = box.run_unheard("git switch changed");
  CHECK_FALSE(blocked);
  CHECK_FALSE(blocked.says("cordon:"));

  // The hook stands for a human who saves two files while git runs.
  box.must("git checkout -q a; rm .git/runs");
  CHECK_SAYS(box.run_unheard("MEANWHILE='echo human | tee z notes' git switch changed"), kPutBack);
  CHECK(box.must("cat a z notes .git/runs; git branch --show-current") == "plain\nhuman\nhuman\nran\nplain");
}

TEST_CASE("without a listener, a hook that sets the human's edits aside loses none of them to a protected file") {
  Sandbox box;
  SKIP_IF(has_gap("protected-files"));
  make_branches(box);
  box.must(R"(git init -q --bare $OUTSIDE/remote
    printf '#!/bin/sh\ngit diff > $TMPDIR/p && git checkout -- . && git apply $TMPDIR/p' > .git/hooks/pre-commit
    chmod +x .git/hooks/pre-commit; cp .git/hooks/pre-commit .git/hooks/pre-push; echo human >> unstaged)");
  start_unheard(box);
  CHECK(box.run_unheard("git commit -q --allow-empty -m control"));
  box.must("echo human >> .vscode/s");
  check_refused(box, "git commit -q --allow-empty -m second", kStopped, box.project + "/.vscode");
  check_refused(box, "git push -q $OUTSIDE/remote main", kStopped, box.project + "/.vscode");
  box.must("printf '#!/bin/sh\\ngit diff --check' > .git/hooks/pre-commit");
  CHECK(box.run_unheard("git commit -q --allow-empty -m third"));
}

TEST_CASE("without a listener, git in a subdirectory session changes nothing until the checkout is granted") {
  Sandbox box;
  SKIP_IF(has_gap("protected-files"));
  make_branches(box);
  const std::string top = box.project;
  box.project += "/part";
  start_unheard(box);
  check_refused(box, "git switch plain", kPutBack, top);
  check_refused(box, "git merge plain", kPutBack, top);
  CHECK(box.human("allow write " + top));
  CHECK(box.run_unheard("git switch -q plain"));
  CHECK(box.must("git status --porcelain; cat ../a x") == "plain\nplain");
}

}  // namespace cordon::test
