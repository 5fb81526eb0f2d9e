#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

const std::string kWholeTree =
    "find . -printf '%p %y %m %l\\n' | sort; find . -type f -readable | sort | xargs -d '\\n' cksum";
const std::string kDiscardStore = "~/.local/state/cordon/discarded/*";

}  // namespace

TEST_CASE("discard: what was dropped from a layer can be held again, and the real files stay as they are") {
  Sandbox box;
  box.must("mkdir -p gone/deep again was-dir; echo old | tee a rm gone/deep/f again/old was-dir/f was-file tool");
  CHECK(box.human("profile review"));
  const std::string before = box.must(kWholeTree);
  CHECK(box.run(
      "echo new >> a; rm -r rm gone again was-dir was-file; mkdir -p again was-file empty new/deep; chmod 700 new; "
      "echo x | tee again/new was-dir was-file/f new/deep/$'\\377' ~/.toolrc; chmod 755 tool; ln -s $OUTSIDE link"));
  const std::string inside = box.run(kWholeTree).text;
  const std::string diff = box.human("diff").text;
  CHECK_SAYS(box.human("discard"), "/cordon:discard --restore 1");
  CHECK(box.run(kWholeTree).text == before);
  CHECK_SAYS(box.human("discard --list"), "~/.toolrc");
  // The second time finds them held already.
  for (int round = 0; round < 2; ++round) {
    CHECK(box.human("discard --restore 1"));
    CHECK(box.must(kWholeTree) == before);
    // The next call is told that changes are held.
    CHECK(box.run("true"));
    CHECK(box.run(kWholeTree).text == inside);
    CHECK(box.human("diff").text == diff);
  }
  CHECK(box.human("apply"));
  CHECK(box.must(kWholeTree) == inside);
  CHECK(box.human("discard --restore 2").status == 2);
  CHECK(box.human("discard --restore 1 a").status == 2);
}

TEST_CASE("discard: a restored change is merged with what the user has done since, or conflicts with it") {
  Sandbox box;
  box.must("mkdir d; seq 9 | tee merges early late deleted d/f d/g");
  CHECK(box.human("profile review"));
  CHECK(box.run("sed -i s/3/agent/ merges early late; rm -r deleted d"));
  box.must("echo user > early");
  CHECK(box.human("discard"));
  box.must("echo user >> merges; echo user | tee late deleted d/f d/later");
  box.human("discard --restore 1");
  CHECK(box.human("apply").status == 1);
  CHECK(box.must("cat early late deleted d/*") == "user\nuser\nuser\nuser\nuser");
  CHECK(box.must("xargs < merges") == "1 2 agent 4 5 6 7 8 9 user");
}

TEST_CASE("discard: a restored change does not replace what is held by now") {
  Sandbox box;
  CHECK(box.human("profile review"));
  CHECK(box.run("echo first > f; chmod 0 f"));
  CHECK(box.human("discard"));
  CHECK(box.run("echo second > f"));
  CHECK(box.human("discard --restore 1"));
  CHECK(box.run("cat f").text == "second");
  CHECK(box.must("cd ~/.local/state/cordon/sessions/s/held/*; stat -c %a content; chmod 600 content; cat content") ==
        "0\nfirst");
  CHECK_SAYS(box.human("apply"), "another version");
  CHECK(content_of(box.project + "/f") == "second\n");
}

TEST_CASE("discard: it outlives the session, and without a layer the quarantine holds all but deletions") {
  Sandbox box;
  box.init_git();
  box.must("seq 9 > both; echo old > deleted; echo out > .gitignore");
  CHECK(box.human("profile review"));
  CHECK(box.run("echo two > file; git commit -qam second; rm deleted; sed -i s/3/agent/ both; touch .envrc out"));
  CHECK(box.human("discard"));
  box.must("cordon session stop s; mv ~/.local/state/cordon/sessions/s $OUTSIDE; echo user >> both");
  CHECK_SAYS(box.out("cordon discard --list"), ".envrc");
  box.must("cordon run --session next -- true");
  const Result restored = box.out("cordon discard --session next --restore 1");
  CHECK(restored.status == 1);
  CHECK_SAYS(restored, "deleted: a deletion can be held only in a layer");
  CHECK(box.must("git log --format=%s; git diff --name-only") == "first");
  CHECK(box.out("cordon apply --session next"));
  CHECK(box.must("cat file deleted; git log --format=%s; git diff --name-only") == "two\nold\nsecond\nfirst");
  CHECK(box.must("xargs < both") == "1 2 agent 4 5 6 7 8 9 user");
  CHECK(box.out("test ! -e .envrc -a ! -e out"));
  CHECK(box.out("cordon apply --session next .envrc out; test -e .envrc -a -e out"));
  box.must("cordon session stop next");
}

TEST_CASE("discard: a protected name comes back into the quarantine, and still lands only when named") {
  Sandbox box;
  SKIP_IF(backend_is("seatbelt"));
  box.run("mkdir x; echo planted > x/e; mv x/e .envrc");
  CHECK(parse_json(box.human("discard --json").text).at("number") == 1);
  CHECK(box.status().at("held").empty());
  CHECK(box.human("discard --restore 1"));
  CHECK(box.human("apply"));
  CHECK_FALSE(exists(box.project + "/.envrc"));
  CHECK(box.human("apply .envrc"));
  CHECK(content_of(box.project + "/.envrc") == "planted\n");
}

TEST_CASE("discard: it refuses what it cannot keep, keeps no caches, and forgets after 30 days") {
  Sandbox box;
  SKIP_IF(has_gap("home-layer"));
  CHECK(box.run("mkdir ~/.npm; echo x | tee ~/.npm/f ~/.one ~/.two ~/.three"));
  box.must("touch ~/.local/state/cordon/discarded");
  CHECK_SAYS(box.human("discard"), "nothing was discarded");
  CHECK(box.run("cat ~/.one"));
  box.must("rm ~/.local/state/cordon/discarded");
  CHECK_FALSE(box.human("discard ~/.npm").says("--restore"));
  CHECK_SAYS(box.human("discard ~/.one"), "--restore 1");
  CHECK_SAYS(box.human("discard ~/.two"), "--restore 2");
  const auto age = [&](int number, int days) {
    box.must("sed -i \"s/\\\"time\\\": [0-9]*/\\\"time\\\": $(date -d '" + std::to_string(days) +
             " days ago' +%s000)/\" " + kDiscardStore + "/" + std::to_string(number) + "/discard.json");
  };
  age(1, 29);
  age(2, 31);
  CHECK(parse_json(box.human("discard --list --json").text).at("discards").size() == 1);
  CHECK(box.out("test -d " + kDiscardStore + "/1 && test ! -d " + kDiscardStore + "/2"));
  CHECK_SAYS(box.human("discard"), "--restore 3");
}

TEST_CASE("discard: a hook is listed and restored under its own name, and not as the repository") {
  Sandbox box;
  box.init_git();
  SKIP_IF(lacks_own_versions());
  CHECK(box.run("echo x > .git/hooks/pre-push"));
  CHECK(box.human("discard"));
  CHECK_SAYS(box.human("discard --list"), ".git/hooks/pre-push");
  CHECK_SAYS(box.human("discard --restore 1"), ".git/hooks/pre-push");
}

}  // namespace cordon::test
