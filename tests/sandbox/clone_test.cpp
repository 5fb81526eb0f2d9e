// Review where there is no overlay. What holds on every backend is in review_test.cpp, landing_test.cpp and
// discard_test.cpp.

#include <csignal>
#include <random>

#include "os/error.hpp"
#include "os/path.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

const std::string kClonedTree =
    "find . -printf '%p %y %m %l\\n' | sort; find . -type f -print0 | sort -z | xargs -0 -r cksum";
const std::string kClones = "~/.local/state/cordon-caches/*/clones/s";

/// A few changes among so few names that they often meet.
std::string random_changes(std::mt19937& random, const std::string& top) {
  const auto path = [&] {
    std::string text = top;
    for (auto depth = 1 + random() % 3; depth > 0; --depth) text += std::string("/") + "abc"[random() % 3];
    return text;
  };
  std::string script = "set +e; exec 2>/dev/null; mkdir -p " + top;
  for (int count = 0; count < 6; ++count) {
    const std::string at = path();
    const Strings steps{fmt::format("mkdir -p {}", at),
                        fmt::format("mkdir -p $(dirname {0}); echo {1} > {0}", at, random() % 10),
                        fmt::format("test -f {0} && echo more >> {0}", at),
                        fmt::format("rm -r {}", at),
                        fmt::format("rm -rf {0}; mkdir -p {0}", at),
                        fmt::format("rm -rf {0}; ln -s /nowhere/{1} {0}", at, random() % 10),
                        fmt::format("mv -T {} {}", at, path()),
                        fmt::format("chmod 7{}5 {}", random() % 8, at)};
    script += "; " + steps[random() % steps.size()];
  }
  return script + "; true";
}

}  // namespace

TEST_CASE("review: whatever both do, the sandbox shows it, and the real files follow only the verbs") {
  Sandbox box;
  std::mt19937 random(environment_value("CORDON_TEST_FULL").empty() ? 1 : 2);
  for (int round = 0; round < 8; ++round) box.must(random_changes(random, "agent"));
  CHECK(box.human("profile review"));
  // The model is a plain directory that gets every change, and is the same as the project after each verb.
  box.must("cp -a . $OUTSIDE/model");
  const auto in_model = [&](const std::string& script) { return box.must("cd $OUTSIDE/model; " + script); };
  for (int round = 0; round < 30; ++round) {
    const std::string mine = random_changes(random, "user");
    box.must(mine);
    in_model(mine);
    const std::string before = box.must(kClonedTree);
    const std::string theirs = random_changes(random, "agent");
    CAPTURE(round);
    CAPTURE(theirs);
    CHECK(box.run(theirs));
    in_model(theirs);
    REQUIRE(box.must(kClonedTree) == before);
    if (round % 5 == 2) {
      CHECK(box.human("apply"));
      REQUIRE(box.must(kClonedTree) == in_model(kClonedTree));
    } else if (round % 10 == 4) {
      CHECK(box.human("discard"));
      box.must("rm -r $OUTSIDE/model; cp -a . $OUTSIDE/model");
    }
    REQUIRE(box.run(kClonedTree).text == in_model(kClonedTree));
  }
}

TEST_CASE("clone: commands start in it, and one that names the real project is told so") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  box.must("mkdir sub; echo old > sub/f; ln -s $PROJECT/sub/f link");
  CHECK(box.run("echo control > " + box.project + "/control").text.empty());
  CHECK(box.human("profile review"));
  CHECK_SAYS(box.out("cd sub; cordon run --session s -- sh -c 'echo new > f; ln -s $PWD/f ../own'"), "in a clone");
  CHECK(box.run("basename $PWD; cat link own").text == name_of(box.project) + "\nnew\nnew");
  const Result named = box.run("echo evil > " + box.project + "/sub/f");
  CHECK_FALSE(named);
  CHECK_SAYS(named, "use relative paths");
  CHECK_SAYS(box.human("why write sub/f"), "The full path is read-only");
  CHECK(box.must("cat control sub/f") == "control\nold");
  CHECK_SAYS(box.human("status"), "a clone of the project");
  CHECK(box.human("apply"));
  CHECK(box.must("readlink own; cat own") == box.project + "/sub/f\nnew");
  CHECK(box.human("profile default"));
  CHECK(box.run("pwd").text == box.project);
}

TEST_CASE("clone: it has no hidden file, and nothing in it leads Cordon to one") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  box.must("mkdir d; echo SECRET | tee early late > $OUTSIDE/f; echo old > d/f");
  CHECK(box.human("profile review"));
  CHECK(box.human("deny read early"));
  CHECK(box.run("grep -rl SECRET .").text == "./late");
  CHECK(box.human("deny read late"));
  CHECK(box.run("grep -rl SECRET . $PROJECT 2>/dev/null; rm -r d; ln -s $OUTSIDE d; ln -s ~/.ssh keys")
            .text.starts_with("cordon: changes"));
  box.must("echo user > d/f; echo user > d/new");
  CHECK(box.run("echo guess > early"));
  const Result diff = box.human("diff");
  CHECK_FALSE(diff.says("SECRET"));
  CHECK_FALSE(diff.says("PRIVATE KEY"));
  box.human("apply early");
  CHECK(box.must("cat early late $OUTSIDE/*") == "SECRET\nSECRET\nSECRET");
  CHECK_FALSE(box.out("grep -rq 'SECRET\\|PRIVATE KEY' " + kClones + " ~/.local/state/cordon/sessions/s/layers"));
}

TEST_CASE("clone: what a job has written is held, also when the supervisor is killed, and the clone then goes") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  box.must("echo old | tee f gone");
  CHECK(box.human("profile review"));
  CHECK(box.run("(until [ -e $OUTSIDE/go ]; do sleep 0.02; done; rm gone; echo job > f) >/dev/null 2>&1 &"));
  box.must("touch $OUTSIDE/go");
  REQUIRE(eventually([&] { return box.out("grep -q job " + kClones + "/*/f").ok(); }));
  const auto kill_supervisor = [pid = box.supervisor()] {
    kill(pid, SIGKILL);
    REQUIRE(eventually([&] { return kill(pid, 0) != 0; }));
  };
  SUBCASE("by the supervisor") {}
  SUBCASE("by a verb") { kill_supervisor(); }
  SUBCASE("by the next supervisor") {
    kill_supervisor();
    CHECK(box.run("cat f").says("job"));
  }
  SUBCASE("although the last record of the manifest is cut short") {
    kill_supervisor();
    box.must("m=~/.local/state/cordon/sessions/s/clone.manifest; test -s $m; printf '1 2 /mine' >> $m");
    // If that record counted, the agent would seem to have deleted this file.
    box.must("echo human > mine");
    CHECK(box.run("cat f mine").says("job\nhuman"));
    box.must("rm mine");
  }
  CHECK_SAYS(box.human("diff"), "+job");
  box.must("cordon session stop s");
  CHECK(box.out("test ! -e " + kClones));
  CHECK(box.out("cordon apply --session s"));
  CHECK(box.must("ls; cat f") == "f\njob");
}

TEST_CASE("clone: one that has been removed is made again, and deletes nothing") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  box.must("echo old | tee f g");
  CHECK(box.human("profile review"));
  CHECK(box.run("echo new > f"));
  box.must("rm -r " + kClones);
  CHECK(box.run("cat f g").text == "new\nold");
  CHECK(box.human("apply"));
  CHECK(box.must("cat f g") == "new\nold");
}

TEST_CASE("clone: a file that it has never had does not go with its directory") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer") || geteuid() == 0);
  box.must("mkdir -p d/deep; echo old | tee d/deep/control d/deep/unread; chmod 0 d/deep/unread; sleep 0.02");
  CHECK(box.human("profile review"));
  CHECK_SAYS(box.run("true"), "d/deep/unread is left out of the clone");
  SUBCASE("at once") { CHECK(box.run("mv d e")); }
  SUBCASE("after a change in it") {
    CHECK(box.run("touch d/new"));
    CHECK(box.run("mv d e"));
  }
  SUBCASE("in two steps") {
    CHECK(box.run("mkdir e; mv d/deep e"));
    CHECK(box.run("rmdir d"));
  }
  CHECK_SAYS(box.human("apply"), "d/deep/unread: conflict");
  CHECK(box.out("test -e d/deep/unread -a -e e/deep/control"));
}

TEST_CASE("clone: a file that is nested too deeply for it does not go with its directory") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  const std::string deep = join(Strings(300, "d"), "/");
  box.must(fmt::format("mkdir -p {0} c; touch {0}/f c/control; sleep 0.02", deep));
  CHECK(box.human("profile review"));
  CHECK_SAYS(box.run("true"), "nested too deeply");
  CHECK(box.run("rm -r c d"));
  box.human("apply");
  CHECK(box.out("test -e " + deep + "/f"));
  CHECK_FALSE(box.out("test -e c"));
}

TEST_CASE("clone: a file that is too large to copy is left out, and stays") {
  Sandbox box;
  // The stand-in's clonefile() would copy it all.
  SKIP_IF(!backend_is("landlock") || box.out("touch f; cp --reflink=always f $OUTSIDE/f").ok());
  box.must("truncate -s 2G large; echo small > control");
  CHECK(box.human("profile review"));
  CHECK_SAYS(box.run("true"), "large is left out of the clone of the project: it is larger than 1 GiB");
  CHECK(box.run("rm -f control large"));
  CHECK(box.human("apply"));
  CHECK(box.out("test -e large -a ! -e control"));
}

TEST_CASE("clone: a job goes on writing to a file that has been applied") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  CHECK(box.human("profile review"));
  CHECK(box.run(
      "exec 3> log; echo one >&3; (until [ -e $OUTSIDE/go ]; do sleep 0.02; done; echo two >&3) >/dev/null 2>&1 &"));
  CHECK(box.human("apply"));
  box.must("touch $OUTSIDE/go");
  CHECK(eventually([&] { return box.human("diff").says("+two"); }));
}

TEST_CASE("clone: a mode that the user gives a directory during a call stays") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  box.must("mkdir -m 755 d");
  CHECK(box.human("profile review"));
  box.background("until [ -e " + kClones + "/*/d/f ]; do sleep 0.02; done; chmod 700 d; touch $OUTSIDE/go");
  CHECK(box.run("touch d/f; until [ -e $OUTSIDE/go ]; do sleep 0.02; done"));
  CHECK(box.human("apply"));
  CHECK(box.must("ls d; stat -c %a d") == "f\n700");
}

TEST_CASE("clone: git has the user's identity for the project, and a clean index") {
  Sandbox box;
  box.init_git();
  box.must(
      "git config --global 'includeIf.gitdir:~/project/.path' work; git config -f ~/work user.email work@example.test; "
      "git config --global 'includeIf.gitdir:~/elsewhere/.path' other; git config -f ~/other user.name Other; "
      "touch -d '1 minute ago' file; git status");
  CHECK(box.run("true"));
  CHECK(box.human("profile review"));
  CHECK(box.run("git diff-files --quiet && git commit -q --allow-empty -m second"));
  CHECK(box.human("apply"));
  CHECK(box.must("git log -1 --format='%s %an %ae'") ==
        box.must("echo second $(git config user.name) work@example.test"));
}

TEST_CASE("clone: where there can be none, the project is read-only and the reason is given") {
  Sandbox box;
  SKIP_IF(!has_gap("home-layer"));
  box.init_git();
  std::string reason;
  SUBCASE("below the top of a checkout") {
    box.must("mkdir sub");
    box.project += "/sub";
    reason = "a clone would lack the repository";
  }
  // The stand-in's clonefile() would copy it all.
  if (backend_is("landlock") && !box.out("cp --reflink=always file $OUTSIDE/f")) {
    SUBCASE("past the limit") {
      box.must("truncate -s 5G large");
      reason = "more than 4 GiB";
    }
  }
  CHECK(box.run("touch control"));
  CHECK(box.human("profile review"));
  CHECK_FALSE(box.run("touch f"));
  CHECK_SAYS(box.human("status"), reason);
  CHECK(box.out("test -e control -a ! -e f"));
}

}  // namespace cordon::test
