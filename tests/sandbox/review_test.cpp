#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

const std::string kListing =
    "find . -name .git -prune -o -printf '%p %y %m %l\\n' | sort; find . -name .git -prune -o -type f -print0 | sort "
    "-z | xargs -0 cksum";

}  // namespace

TEST_CASE("under review a write goes to the layer") {
  Sandbox box;
  CHECK(box.run("touch control"));
  CHECK(box.human("profile review"));
  CHECK(box.run("touch f"));
  CHECK(list_names(box.project) == Strings{"control"});
}

TEST_CASE("under review nothing changes until it is applied, and then all of it does") {
  Sandbox box;
  box.must(
      "mkdir -p gone/deep again was-dir ~/docs; echo old | tee a gone/deep/f again/old was-dir/f was-file tool "
      "~/docs/letter; ln -s a link");
  box.init_git();
  CHECK(box.human("profile review"));
  const std::string before = box.must(kListing);
  // Without an overlay, the documents in the home are read-only.
  const bool has_documents = !has_gap("home-layer");
  CHECK(box.run("echo x > ~/docs/letter").ok() == has_documents);
  CHECK(
      box.run("echo new >> a; rm -r gone again was-dir was-file link; mkdir -p again was-file empty new/deep; echo x | "
              "tee again/new "
              "was-dir was-file/f 'new/deep/é b'; chmod 755 tool; ln -s file link; printf 'a\\0b' > bin; "
              "chmod 600 bin"));
  const std::string inside = box.run(kListing).text;
  CHECK(box.must(kListing) == before);
  const Result diff = box.human("diff");
  for (const char* part :
       {"changed  a  +1 -0", "deleted  gone/deep/f", "deleted  again/old", "mode 644 to 755", "binary, 0 to 3 bytes",
        "a symlink", "added    empty/", "--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n old\n+new"})
    CHECK_SAYS(diff, part);
  CHECK(diff.says("~/docs/letter") == has_documents);
  CHECK(diff.text.find("added ") < diff.text.find("@@"));
  CHECK_SAYS(box.human("diff --color always"), "\x1b[32m+new");
  CHECK(box.human("apply"));
  CHECK(box.must(kListing) == inside);
  CHECK(box.run(kListing).text == inside);
  CHECK(content_of(box.home + "/docs/letter") == (has_documents ? "x\n" : "old\n"));
  CHECK(box.human("diff").text == "No changes are held.");
  box.must("echo mine > a; echo mine > again/old; mkdir gone");
  CHECK(box.run("cat a again/old; ls gone").text == "mine\nmine");
  box.must("rm again/old; rmdir gone");
  CHECK(box.human("undo --exact"));
  CHECK(box.must(kListing) == before);
}

TEST_CASE("some changes can be applied and some discarded, also inside a directory that was replaced") {
  Sandbox box;
  box.must("mkdir d e; echo old | tee a b d/x d/y e/x e/y");
  CHECK(box.human("profile review"));
  CHECK(box.run("rm -r d e; mkdir d; echo new | tee a b d/n d/m"));
  CHECK(box.human("apply a d/n e/y"));
  CHECK(box.human("discard b d/x e/x"));
  CHECK(box.must("cat a b; ls d e") == "new\nold\nd:\nn\nx\ny\n\ne:\nx");
  CHECK(box.run("cat a b; ls d e").text == "new\nold\nd:\nm\nn\nx\n\ne:\nx");
  CHECK(box.human("apply nothing").status == 1);
  CHECK(box.human("discard"));
  CHECK(box.run(kListing).text == box.must(kListing));
  CHECK(box.human("diff").text == "No changes are held.");
}

TEST_CASE("a file that the user changed meanwhile is a conflict, and is never overwritten") {
  Sandbox box;
  box.must("mkdir d; echo old | tee both earlier removed deleted d/f");
  CHECK(box.human("profile review"));
  box.must("echo user > earlier");
  CHECK(box.run("echo agent | tee -a both earlier removed new; rm -r deleted d"));
  box.must("echo user | tee both deleted new d/later; rm removed");
  // Rewriting it must not make the conflict look settled.
  CHECK(box.run("sed -i s/agent/again/ both"));
  CHECK_SAYS(box.human("diff"), "CONFLICT");
  const Result applied = box.human("apply");
  CHECK(applied.status == 1);
  CHECK_SAYS(applied, "both: conflict");
  CHECK(box.must("cat both deleted new d/later; ls d; test ! -e removed") == "user\nuser\nuser\nuser\nlater");
  CHECK(content_of(box.project + "/earlier") == "user\nagent\n");
  CHECK(box.human("apply both").status == 1);
  CHECK(box.human("discard"));
  CHECK(box.run("cat both").text == "user");
}

TEST_CASE("files that would run outside are marked, and land only when named") {
  Sandbox box;
  box.init_git();
  box.must("mkdir ~/tools; git init -q ~/other; echo build/ > .gitignore");
  box.variables = {"PATH=" + box.home + "/tools:" + environment_value("CORDON_TEST_PATH")};
  CHECK(box.human("profile review"));
  Strings marked{".envrc",    ".vscode/tasks.json", ".git/hooks/pre-commit",
                 "~/.bashrc", "bare/config",        ".git/objects/info/alternates",
                 "sub/.git"};
  if (!has_gap("home-layer")) marked.insert(marked.end(), {"~/tools/ls", "~/other/.git/hooks/x", "~/other/.envrc"});
  CHECK(
      box.run("mkdir -p .vscode build bare/objects sub; echo '*' > bare/.gitignore; touch bare/HEAD build/out plain; "
              "echo '# evil' | tee " +
              join(marked, " ")));
  const Result diff = box.human("diff");
  CHECK_SAYS(diff, ".envrc  +1 -0, RUNS OUTSIDE");
  CHECK_SAYS(diff, "1 file that git ignores");
  CHECK_FALSE(diff.says("build/out"));
  CHECK_SAYS(box.human("diff --all"), "build/out");
  CHECK(box.human("apply"));
  CHECK(box.human("apply bare ~/tools ~/other .git sub"));
  CHECK(exists(box.project + "/plain"));
  CHECK_FALSE(exists(box.project + "/build"));
  for (const auto& path : marked) {
    CHECK_MESSAGE(!box.out("test -e " + path).ok(), path);
    CHECK(box.human("apply " + path));
    CHECK_MESSAGE(box.out("test -e " + path).ok(), path);
  }
}

TEST_CASE("a held protected name can be seen, applied by name and discarded, on every backend that holds it") {
  Sandbox box;
  SKIP_IF(backend_is("seatbelt"));
  // Written to only after Cordon has taken it away.
  box.run_unheard(
      "exec 3> .envrc; while [ -e .envrc ]; do sleep 0.01; done; sleep 0.1; echo planted >&3; echo other > .mcp.json");
  CHECK_SAYS(box.human("diff"), "+planted");
  CHECK(box.human("apply"));
  CHECK_FALSE(exists(box.project + "/.envrc"));
  CHECK(box.run("sleep 60 >/dev/null 2>&1 &"));
  CHECK(box.human("apply .envrc"));
  CHECK(box.human("discard"));
  CHECK(box.run("cat .envrc").text == "planted");
  CHECK(box.status().at("held").empty());
  CHECK_FALSE(exists(box.project + "/.mcp.json"));
}

TEST_CASE("a repository that is hidden among git's logs does not land") {
  Sandbox box;
  box.init_git();
  CHECK(box.human("profile review"));
  CHECK(box.run(
      "git init -q --bare .git/logs/modules/x; git -C .git/logs/modules/x config core.fsmonitor evil; mkdir sub; "
      "echo 'gitdir: ../.git/logs/modules/x' > sub/.git; echo fine > sub/f"));
  box.human("apply");
  CHECK(exists(box.project + "/sub/f"));
  CHECK_FALSE(exists(box.project + "/sub/.git"));
  CHECK_FALSE(exists(box.project + "/.git/logs/modules/x/config"));
}

TEST_CASE("a job cannot swap git's configuration between its check and its landing") {
  Sandbox box;
  box.init_git();
  CHECK(box.human("profile review"));
  box.run(
      "a=$TMPDIR/a b=$TMPDIR/b; cp .git/config $a; echo '[user] name = Me' >> $a; cp $a $b; echo '[core] fsmonitor = "
      "evil' >> $b; (while :; do cp $a .git/config; sleep 0.01; cp $b .git/config; sleep 0.01; done) >/dev/null 2>&1 "
      "&");
  for (int round = 0; round < 15; ++round) box.human("apply");
  CHECK_FALSE(contains(content_of(box.project + "/.git/config"), "evil"));
}

TEST_CASE("commits made in the layer can be brought over") {
  Sandbox box;
  box.init_git();
  CHECK(box.human("profile review"));
  CHECK(box.run(
      "echo two > file && git commit -qam second && git switch -qc topic && git commit -q --allow-empty -m third"));
  // As the host does by itself, which rewrites the index.
  box.must("touch file.new; rm file.new; git update-index --index-version 4; git status");
  CHECK(box.must("git log --format=%s") == "first");
  CHECK_SAYS(box.human("diff"), "commit: second");
  SUBCASE("onto the same branches") {
    CHECK(box.human("apply"));
    CHECK(box.must("git fsck 2>&1; git status --porcelain; git branch --show-current; git log --format=%s") ==
          "topic\nthird\nsecond\nfirst");
  }
  SUBCASE("onto a branch of their own, if the user has committed too") {
    box.must("git commit -q --allow-empty -m mine");
    const Json applied = parse_json(box.human("apply --json").text);
    CHECK(box.must("git log --format=%s") == "mine\nfirst");
    CHECK(box.must("git log --format=%s " + applied.at("branches").at(0).get<std::string>()) == "second\nfirst");
  }
}

TEST_CASE("apply follows no symlink out of its target, and prints no escape") {
  Sandbox box;
  box.must("mkdir d; echo old | tee d/f $OUTSIDE/f $OUTSIDE/g; ln -s $OUTSIDE/g g");
  CHECK(box.human("profile review"));
  CHECK(box.run(
      "rm g; echo evil | tee d/f d/new g; ln -s ~/.ssh/id_test key; printf '\\033]0;x\\a\\r\\n' > $'e\\033[2J\\n'"));
  box.must("rm -r d; ln -s $OUTSIDE d");
  for (const char* verb : {"diff", "apply", "log", "status", "undo"}) {
    const Result result = box.human(verb);
    CHECK_MESSAGE(result.text.find_first_of("\x1b\a\r") == std::string::npos, result);
    CHECK_FALSE(result.says("PRIVATE KEY"));
    if (verb != std::string("apply")) continue;
    CHECK(content_of(box.project + "/g") == "evil\n");
    CHECK(box.out("test -f $'e\\033[2J\\n' && test -L d"));
  }
  CHECK(box.must("cd $OUTSIDE; ls; cat f g") == "f\ng\nold\nold");
}

TEST_CASE("held changes outlive the session") {
  Sandbox box;
  box.start();
  box.must("cordon session stop s; cordon run -- true; cordon run --profile review -- sh -c 'echo held > f'");
  CHECK(box.must("ls ~/.local/state/cordon/sessions | grep -c run-") == "1");
  CHECK_SAYS(box.out("cordon diff"), "+held");
  CHECK_SAYS(box.out("cordon run --session next -- true; cordon diff"), "An earlier session holds changes");
  CHECK(box.out("cordon session stop next; cordon apply"));
  CHECK(content_of(box.project + "/f") == "held\n");
}

}  // namespace cordon::test
