#include "support/sandbox.hpp"

namespace cordon::test {

TEST_CASE("landing: the agent's commit and the user's edit of the same file are merged") {
  Sandbox box;
  box.init_git();
  box.must("seq 9 > file; git commit -qam nine");
  CHECK(box.human("profile review"));
  CHECK(box.run("sed -i s/3/agent/ file; git commit -qam second"));
  box.must("echo user >> file; chmod 755 file");
  SUBCASE("with the text that both began with") {
    const Result diff = box.human("diff");
    CHECK_SAYS(diff, "file  +1 -1, merged with your changes");
    CHECK_FALSE(diff.says("CONFLICT"));
    CHECK(box.human("apply"));
    CHECK(box.must("test -x file && xargs < file") == "1 2 agent 4 5 6 7 8 9 user");
    CHECK(box.must("git log -1 --format=%s; git diff | grep '^[-+][^-+]'") == "second\n+user");
    CHECK(box.run("tail -1 file").text == "user");
    CHECK(box.human("diff").text == "No changes are held.");
  }
  SUBCASE("but not in a layer that lacks it") {
    box.must("rm -r ~/.local/state/cordon/sessions/s/layers/*/texts");
    CHECK_SAYS(box.human("apply"), "file: conflict");
    CHECK(box.must("xargs < file") == "1 2 3 4 5 6 7 8 9 user");
  }
}

TEST_CASE("landing: the same lines, binary and large files, and edits that the agent never saw are not merged") {
  Sandbox box;
  box.must("mkdir d; seq 9 | tee control same d/f; (seq 9; printf '\\0\\n') > binary; seq 200000 > large");
  CHECK(box.human("profile review"));
  CHECK(box.run("sed -i 3s/3/agent/ control same binary large; rm -r d"));
  box.must("sed -i s/3/user/ same; echo user | tee -a control binary large d/f");
  CHECK(box.run("mkdir d; seq 9 | sed s/3/agent/ > d/f"));
  box.must("sed -i s/6/user/ d/f");
  CHECK(box.human("apply").status == 1);
  CHECK(box.must("grep -l agent control same binary large d/f") == "control");
}

TEST_CASE("landing: commits wait for their files") {
  Sandbox box;
  box.init_git();
  box.must(
      "echo old > other; mkdir d; git add other; git commit -q --amend -m first; echo '*.log' > .git/info/exclude");
  CHECK(box.human("profile review"));
  const auto waits = [&](const std::string& verb, const std::string& way_on) {
    const Result result = box.human(verb);
    CHECK(result.status == 1);
    CHECK_SAYS(result, way_on);
    CHECK(box.must("git log --format=%s; git diff --cached --name-only") == "first");
  };
  SUBCASE("that conflict") {
    CHECK(box.run("echo agent > file; git commit -qam second"));
    box.must("echo user > file");
    waits("apply", "/cordon:discard file");
    CHECK(box.must("git log -1 --format=%s --branches='cordon-*'") == "second");
    CHECK(box.human("discard file"));
    CHECK(box.human("apply"));
  }
  SUBCASE("that are marked") {
    CHECK(box.run("echo x > .envrc; git add .envrc; git commit -qm second"));
    waits("apply", "/cordon:apply .envrc .git");
    CHECK(box.must("git branch --list 'cordon-*'").empty());
    CHECK(box.human("apply .envrc .git"));
  }
  SUBCASE("that are not selected") {
    CHECK(box.run("touch a.log; git add -f a.log; git rm -q file; git commit -qm second"));
    waits("apply .git", "/cordon:apply a.log file .git");
    waits("apply", "/cordon:apply a.log .git");
    CHECK(box.human("apply a.log .git"));
  }
  SUBCASE("that fail") {
    CHECK(box.run("echo x > d/f; git add d; git commit -qm second"));
    box.must("rmdir d; ln -s $OUTSIDE d");
    waits("apply d/f .git", "/cordon:apply d/f .git");
    box.must("rm d; mkdir d");
    CHECK(box.human("apply"));
  }
  SUBCASE("but not for others") {
    CHECK(box.run("echo agent > file; git commit -qam second; echo agent > other; touch .envrc"));
    box.must("echo user > other");
    CHECK_SAYS(box.human("apply"), "other: conflict");
  }
  CHECK(box.must("git fsck --no-dangling 2>&1; git log --format=%s") == "second\nfirst");
}

TEST_CASE("landing: what apply and undo wrote is not taken for the user's work") {
  Sandbox box;
  box.must("mkdir d; seq 9 > d/f");
  CHECK(box.human("profile review"));
  CHECK(box.run("echo x > d/new; sed -i s/3/agent/ d/f"));
  const auto lands = [&](const std::string& script) {
    CHECK(box.run(script));
    const std::string listing = "find . -printf '%p %m\\n' | sort; grep -r . | sort";
    const std::string inside = box.run(listing).text;
    CHECK(box.human("apply"));
    CHECK(box.must(listing) == inside);
  };
  SUBCASE("after an apply") {
    CHECK(box.human("apply"));
    lands("mv d e");
    lands("echo y > e/new");
    lands("mv e d");
    lands("rm -r d; mkdir d; echo z > d/new");
  }
  SUBCASE("after a merge") {
    box.must("echo user >> d/f");
    CHECK(box.human("apply"));
    lands("mv d e");
  }
  SUBCASE("after an apply of a part") {
    CHECK(box.run("mkdir n; touch n/a n/b"));
    CHECK(box.human("apply n/a d/new"));
    lands("chmod 700 n; rm -r d");
  }
  SUBCASE("after an undo") {
    CHECK(box.human("apply"));
    CHECK(box.human("undo"));
    lands("mv d e");
  }
  SUBCASE("after an undo beneath a held change") {
    CHECK(box.human("apply"));
    CHECK(box.run("echo y > d/new; sed -i s/agent/again/ d/f"));
    CHECK(box.human("undo"));
    lands("true");
  }
  SUBCASE("but the user's edit of such a file is") {
    CHECK(box.human("apply"));
    CHECK(box.run("mv d e"));
    box.must("echo user > d/new");
    CHECK_SAYS(box.human("apply"), "d/new: conflict");
    CHECK(content_of(box.project + "/d/new") == "user\n");
  }
}

}  // namespace cordon::test
