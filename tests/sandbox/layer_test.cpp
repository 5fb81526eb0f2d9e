#include "os/path.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

const std::string kRealHome =
    "cd ~; find . -name .local -prune -o -name project -prune -o -type f -print | sort | xargs cksum";

}  // namespace

TEST_CASE("writes to dotfiles succeed and later calls see them, but the real home is unchanged") {
  Sandbox box;
  box.must("mkdir -p ~/.config/tool ~/docs; echo real | tee ~/.bashrc ~/.toolrc ~/.config/tool/a ~/docs/letter");
  const std::string before = box.must(kRealHome);
  if (has_gap("home-layer")) {
    CHECK_FALSE(box.run("echo x > $ROOT/home/.toolrc"));
    CHECK_SAYS(box.human("status"), "the home is read-only, and tools have private caches");
  }
  SKIP_IF(has_gap("home-layer"));
  const Result first =
      box.run("echo more >> ~/.bashrc && rm -r ~/.toolrc ~/.config/tool && git config --global user.name X");
  CHECK(first);
  CHECK_SAYS(first, "are held in a layer");
  CHECK(box.run("cat ~/.bashrc; git config user.name; ls ~/.config; test ! -e ~/.toolrc").text == "real\nmore\nX");
  CHECK(box.run("mkdir -p ~/.cache/tool ~/.npm && touch ~/.cache/tool/x ~/.npm/y").text.empty());
  CHECK_SAYS(box.run("git init -q ~/.dotfiles"), "changes to ~/.dotfiles are held");
  CHECK(box.run("git -C ~/.dotfiles commit -q --allow-empty -m first").text.empty());
  CHECK_FALSE(box.run("echo x > ~/docs/letter"));
  CHECK_FALSE(box.run("cat ~/.ssh/id_test"));
  box.run("rm -rf ~/.[a-z]* ~/docs; mv ~/.ssh ~/keys; cat ~/keys/* > leak");
  CHECK(content_of(box.project + "/leak").empty());
  CHECK(box.must(kRealHome) == before);
  CHECK(box.human("allow write ~/.toolrc"));
  CHECK(box.run("echo granted > ~/.toolrc"));
  CHECK(content_of(box.home + "/.toolrc") == "granted\n");
}

TEST_CASE("a directory that the user adds to the home is read-only from the next call on") {
  Sandbox box;
  SKIP_IF(has_gap("home-layer"));
  CHECK(box.run("mkdir ~/mine && touch ~/mine/f"));
  box.must("mkdir ~/later");
  CHECK_FALSE(box.run("touch ~/later/f"));
  CHECK(box.human("allow write ~"));
  CHECK(box.run("touch ~/later/f"));
  CHECK(exists(box.home + "/later/f"));
}

TEST_CASE("two sessions never share a layer, and caches stay warm from one session of a project to the next") {
  Sandbox box;
  const bool layered = !has_gap("home-layer");
  const std::string cache = "${XDG_CACHE_HOME:-~/.cache}";
  const auto in_another = [&](const std::string& script) {
    return box.out("cordon run -- bash -c " + shell_quote(script));
  };
  CHECK(box.run("mkdir -p " + cache + "/pkg && echo warm > " + cache + "/pkg/f"));
  if (layered) CHECK(box.run("echo mine > ~/.toolrc"));
  CHECK_FALSE(in_another("cat ~/.toolrc || cat " + cache + "/pkg/f"));
  box.must("cordon session stop s");
  CHECK_SAYS(in_another("cat " + cache + "/pkg/f"), "warm");
  CHECK_SAYS(in_another("cat " + cache + "/pkg/f"), "warm");
  CHECK_FALSE(in_another("cat ~/.toolrc"));
  CHECK_FALSE(box.out("cd $OUTSIDE; cordon run -- bash -c " + shell_quote("cat " + cache + "/pkg/f")));
  CHECK_FALSE(exists(box.home + "/.cache"));
}

TEST_CASE("caches never reach the real home, even when named") {
  Sandbox box;
  SKIP_IF(has_gap("home-layer"));
  CHECK(box.run("mkdir ~/.npm; echo x > ~/.npm/f; echo x > ~/note"));
  CHECK_FALSE(box.human("diff").says(".npm"));
  CHECK_SAYS(box.human("diff --all"), "~/.npm/f");
  CHECK_SAYS(box.human("apply ~/.npm"), "caches never reach the real home");
  CHECK(box.human("apply --all"));
  CHECK(exists(box.home + "/note"));
  CHECK_FALSE(exists(box.home + "/.npm"));
  CHECK(box.human("discard ~/.npm"));
  CHECK_FALSE(box.run("cat ~/.npm/f"));
}

TEST_CASE("a profile can layer any directory, and where that is impossible it is read-only") {
  Sandbox box;
  box.write_profile("mine",
                    R"({"extends":["default"],"files":{"layer":[")" + box.outside + R"("],"protect":["~/.keep"]}})");
  box.must("echo real | tee $OUTSIDE/f ~/.keep");
  const bool layered = !has_gap("home-layer");
  CHECK(box.human("profile mine").says("so it is read-only") != layered);
  CHECK(box.run("echo held > $OUTSIDE/f").ok() == layered);
  CHECK(box.run("cat $OUTSIDE/f").text == (layered ? "held" : "real"));
  CHECK_FALSE(box.run("echo x > $ROOT/home/.keep"));
  CHECK(content_of(box.outside + "/f") == "real\n");
}

TEST_CASE("harmless git settings reach the real configuration") {
  Sandbox box;
  SKIP_IF(has_gap("git-config") || has_gap("renames"));
  box.init_git();
  box.must("git init -q --bare up.git; echo '# my comment' >> .git/config; git config alias.mine '!true'");
  const Result result = box.run(
      "git remote add origin $PWD/up.git && git push -qu origin main && git config user.name Me && git switch -qc a && "
      "git push -qu origin a && git branch -m b && git switch -q main && git branch -qD b");
  CHECK(result);
  CHECK(box.must("git config --local --get-regexp 'remote.origin.url|branch|user|alias'") ==
        "alias.mine !true\nremote.origin.url " + box.project +
            "/up.git\nbranch.main.remote origin\nbranch.main.merge refs/heads/main\nuser.name Me");
  CHECK(contains(content_of(box.project + "/.git/config"), "# my comment"));
  SKIP_IF(has_gap("protected-files"));
  CHECK_FALSE(result.says("cordon"));
  box.must("git config user.email outside@example.test");
  CHECK(box.run("git config user.email").text == "outside@example.test");
  CHECK(box.human("deny write .git/config"));
  box.run("git config user.name Other");
  CHECK(box.must("git config user.name") == "Me");
}

TEST_CASE("git settings that can run a program never reach the real configuration, and both sides are told") {
  Sandbox box;
  SKIP_IF(has_gap("git-config") || has_gap("protected-files"));
  box.init_git();
  box.must("git config core.hooksPath /dev/null");
  for (const std::string setting :
       {"core.fsmonitor evil", "core.hooksPath evil", "alias.x '!evil'", "include.path evil", "filter.x.clean evil",
        "remote.r.url 'ext::evil'", "remote.r.pushurl /tmp/cordon-abc/tmp/evil", "--unset core.hooksPath"}) {
    CHECK_SAYS(box.run("git config user.name Me$RANDOM; git config " + setting), ".git/config are held (");
    CHECK_FALSE(box.out("grep evil .git/config"));
    CHECK(box.human("discard"));
    CHECK_FALSE(box.run("grep evil .git/config"));
  }
  CHECK(box.must("git config core.hooksPath") == "/dev/null");
  CHECK_SAYS(box.out("git config --local user.name"), "Me");
  CHECK_SAYS(box.out("cat ~/.local/state/cordon/sessions/s/notices-user"), "core.fsmonitor");
  box.run("git config core.pager mine");
  CHECK_SAYS(box.human("apply"), "would run outside the sandbox");
  CHECK_FALSE(box.out("git config core.pager"));
  box.human("apply .git/config");
  CHECK(box.must("git config core.pager") == "mine");
}

TEST_CASE("a job cannot reach the real git configuration while harmless changes land") {
  Sandbox box;
  SKIP_IF(has_gap("git-config") || has_gap("protected-files"));
  box.init_git();
  CHECK(box.run_unheard(
      "(until [ -e stop ]; do [ ! -w .git/config ] || touch exposed; done; touch done) >/dev/null 2>&1 &"));
  for (int i = 0; i < 5; ++i) CHECK(box.run("git config user.name Me" + std::to_string(i)));
  box.must("touch stop");
  REQUIRE(eventually([&] { return exists(box.project + "/done"); }));
  CHECK_FALSE(exists(box.project + "/exposed"));
  CHECK(box.must("git config user.name") == "Me4");
}

TEST_CASE("past git's wrapper, a switch that cannot update a protected file is explained, with a way on that works") {
  Sandbox box;
  box.must("mkdir .vscode; echo one > .vscode/settings.json");
  box.init_git();
  box.must("git switch -qc other; echo two > .vscode/settings.json; git commit -qam two; git switch -q main");
  SKIP_IF(has_gap("protected-files") || !has_gap("listener"));
  CHECK(box.run("git commit -q --allow-empty -m unrelated").text.empty());
  CHECK_SAYS(box.run("/usr/bin/git switch -q other"), "/cordon:allow write ~/project/.vscode --once");
  CHECK(content_of(box.project + "/.vscode/settings.json") == "one\n");
  CHECK(box.human("allow write .vscode --once"));
  CHECK(box.run("git restore .vscode"));
  CHECK(box.must("git status --porcelain; cat .vscode/settings.json") == "two");
}

}  // namespace cordon::test
