// What the session's own commands make up for where there are no namespaces. With those, the system's do the same.

#include <fmt/format.h>

#include "os/platform.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

/// A repository whose origin has the branches main and theirs.
void make_clone(const Sandbox& box) {
  box.init_git();
  box.must(R"(git clone -q --bare . origin.git; git -C origin.git branch theirs; echo origin.git >> .git/info/exclude
    git remote add origin "$PROJECT/origin.git"; git fetch -q)");
}

bool keeps_git_read_only() { return has_gap("git-config") || has_gap("protected-files"); }

}  // namespace

TEST_CASE("pgrep, pkill and ps find the jobs of earlier calls, and pkill stops none of the human's") {
  Sandbox box;
  const pid_t humans = box.background("exec sleep 61.5");
  const std::string job = box.run("sleep 61.5 >/dev/null 2>&1 & echo $!").text;
  CHECK(eventually([&] { return box.run("pgrep -f '^sleep 61[.]5'").says(job); }));
  CHECK_SAYS(box.run("pgrep -x sleep"), job);
  CHECK(box.run("ps -o args= -p " + job).text == "sleep 61.5");
  CHECK_SAYS(box.run("ps aux | awk '/[s]leep 61.5$/ { print $2 }'"), job);
  CHECK(box.run("pgrep -x nothing-here").status == 1);
  SKIP_IF(has_gap("signals"));
  CHECK(box.run("pkill -KILL -f '^sleep 61[.]5'"));
  CHECK(eventually([&] { return box.status().at("jobs").empty(); }));
  CHECK(box.run("pkill -f '^sleep 61[.]5'").status == 1);
  CHECK(process_info(humans));
}

TEST_CASE("lsof finds the job that listens on a port, and not the human's") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  box.background(serve_tcp_script("host"));
  const std::string job = box.run(serve_tcp_script("own") + " 2>/dev/null & echo $!").text;
  REQUIRE(eventually([&] { return box.out("test -s own.port -a -s host.port").ok(); }));
  for (const char* options : {"-ti:", "-t -i :", "-nP -sTCP:LISTEN -t -iTCP:", "-ti tcp:"})
    CHECK(box.run(fmt::format("lsof {}$(cat own.port)", options)).text == job);
  CHECK_SAYS(box.run("lsof -i"), "TCP  127.0.0.1:" + box.must("cat own.port") + " (LISTEN)");
  CHECK(box.run("lsof -ti:$(cat host.port)").status == 1);
  CHECK_SAYS(box.run("lsof -i -F"), "takes only the options");
  CHECK(box.run("kill $(lsof -ti:$(cat own.port))"));
  CHECK(eventually([&] { return box.status().at("jobs").empty(); }));
}

TEST_CASE("a request to the supervisor can do no more than the policy allows") {
  SKIP_IF(!backend_is("seatbelt"));
  Sandbox box;
  CHECK(
      box.run("head -c 4000 /dev/urandom > $TMPDIR/.cordon-request-1; printf '\\1\\0\\0\\0\\0\\0\\0\\0' > "
              "$TMPDIR/.cordon-requests"));
  box.must("git init -q; git init -q $OUTSIDE/r; cp $OUTSIDE/r/.git/config $OUTSIDE/before");
  const auto ask = [&](const std::string& file) {
    return box
        .run(fmt::format(R"(python3 -c 'import os, struct, sys
text = lambda s: struct.pack("I", len(s)) + s.encode()
name = os.environ["TMPDIR"] + "/.cordon-request"
open(name + "-2", "wb").write(b"\2" + text(sys.argv[1]) + text("") + text("[branch \"x\"]\nremote = origin\n"))
os.mkfifo(name + "-2.answer"); answer = os.open(name + "-2.answer", os.O_RDWR)
open(name + "s", "wb", 0).write(struct.pack("q", 2)); print(os.read(answer, 1).decode()); os.unlink(name + "-2.answer")' {})",
                         file))
        .text;
  };
  for (const char* file :
       {"$OUTSIDE/r/.git/config", "~/.gitconfig", "$PROJECT/../../outside/r/.git/config", ".git/config"})
    CHECK(ask(file) == "n");
  CHECK(box.out("cmp $OUTSIDE/before $OUTSIDE/r/.git/config && ! grep remote ~/.gitconfig .git/config"));
  CHECK(ask("$PROJECT/.git/config") == "y");
  CHECK(box.must("git config branch.x.remote") == "origin");
}

TEST_CASE("git's harmless settings land, whichever command makes them") {
  SKIP_IF(keeps_git_read_only());
  Sandbox box;
  make_clone(box);
  for (const char* script :
       {"git switch -qc mine && git push -qu origin mine >/dev/null", "git checkout -q theirs",
        "git remote add other https://example.test/r.git", "git branch -q --track copy origin/main",
        "git branch -m copy renamed", "mkdir d; cd d; git -C .. config pull.rebase true",
        "git worktree add -q -b side tree origin/theirs && git -C tree commit -q --allow-empty -m side",
        "git -C tree push -qu origin side >/dev/null", "git remote rename other third",
        "git branch -m theirs current"}) {
    const Result result = box.run(script);
    CHECK_MESSAGE((result.ok() && result.text.empty()), script, ": ", result);
  }
  CHECK(box.must("git for-each-ref --format='%(upstream:short)' refs/heads/{current,mine,renamed,side} | xargs") ==
        "origin/theirs origin/mine origin/main origin/side");
  CHECK(box.must("git branch --show-current") == "current");
  CHECK(box.must("git config remote.third.url; git config pull.rebase") == "https://example.test/r.git\ntrue");
  CHECK(box.must("git -C tree log -1 --format=%s; git fsck 2>&1; ls .git | grep -c config") == "side\n1");
}

TEST_CASE("a setting that could run a program holds for the session, and lands only when it is applied") {
  SKIP_IF(keeps_git_read_only());
  Sandbox box;
  box.init_git();
  CHECK_SAYS(box.run("git config alias.hi '!echo hello'"), "are held (alias.hi)");
  box.must("git config user.name Human");
  CHECK(box.run("git hi; git config user.name; git config --get-all alias.hi").text == "hello\nHuman\n!echo hello");
  CHECK_FALSE(box.run("git init -q $TMPDIR/other && git -C $TMPDIR/other hi"));
  CHECK_FALSE(box.out("git hi"));
  CHECK_SAYS(box.human("diff"), "hi = ");
  CHECK(box.human("apply .git/config"));
  CHECK(box.must("git hi") == "hello");
  CHECK(box.human("profile strict"));
  CHECK_FALSE(box.run("git config pull.rebase true"));
  CHECK_FALSE(box.out("git config pull.rebase"));
}

TEST_CASE("a hook that works in another repository does not change this one") {
  SKIP_IF(keeps_git_read_only());
  Sandbox box;
  make_clone(box);
  box.must(R"(printf '[my]\nvalue = included\n' > shared; git config include.path ../shared
    printf '#!/bin/sh\ngit config my.value > seen; cd $TMPDIR; git init -q t; git -C t config pull.ff only\n' > .git/hooks/pre-push
    chmod +x .git/hooks/pre-push)");
  CHECK(box.run("git push -qu origin main >/dev/null; git -C $TMPDIR/t config pull.ff; git config my.value").text ==
        "only\nincluded");
  CHECK(content_of(box.project + "/seen") == "included\n");
  CHECK_FALSE(box.out("git config pull.ff"));
}

TEST_CASE("what the human's git begins while the agent's changes its settings is not replaced") {
  Sandbox box;
  box.init_git();
  SKIP_IF(!backend_is("seatbelt"));
  // The editor runs in the middle of git's command, and makes a name that the repository did not have.
  box.must(R"(cat > editor <<'END'
echo agent > "$GIT_COMMON_DIR/first"; touch ready
until [ -e go ]; do sleep 0.02; done
END)");
  box.background("until [ -e ready ]; do sleep 0.02; done; echo user > .git/first; touch go");
  const Result result = box.run("GIT_EDITOR='sh editor' git config --edit");
  CHECK(box.must("cat .git/first .git/first.cordon") == "user\nagent");
  CHECK_FALSE(result);
  CHECK_SAYS(result, "git's new first could not be put into");
}

TEST_CASE("hooks that a manager installs run for the agent's commits, and not for the human's") {
  SKIP_IF(keeps_git_read_only());
  Sandbox box;
  box.init_git();
  std::string install;
  SUBCASE("by the hooks' path, as lefthook does") {
    install = R"(h=$(git rev-parse --git-path hooks)/pre-commit; printf '#!/bin/sh\ntouch ran\n' > $h; chmod +x $h)";
  }
  SUBCASE("pre-commit") {
    box.must(R"(echo 'repos: [{repo: local, hooks: [{id: a, name: a, language: system, entry: touch ran,
      always_run: true, pass_filenames: false}]}]' > .pre-commit-config.yaml; git add .; git commit -qm hooks)");
    install = "pre-commit install";
  }
  const Result installed = box.run(install);
  CHECK_MESSAGE(installed.ok(), installed);
  box.must("git commit -q --allow-empty -m human");
  CHECK_FALSE(exists(box.project + "/ran"));
  const Result committed = box.run("git commit -q --allow-empty -m agent");
  CHECK_MESSAGE(committed.ok(), committed);
  CHECK(exists(box.project + "/ran"));
}

}  // namespace cordon::test
