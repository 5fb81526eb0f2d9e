// Where the home cannot have an overlay, commands get a private one.

#include <fmt/format.h>

#include <csignal>

#include "os/platform.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {

TEST_CASE("what a tool writes into its private home is held, shown and applied") {
  SKIP_IF(backend_is("linux") || has_gap("renames"));
  Sandbox box;
  box.must("mkdir -p ~/.config/tool; echo old > ~/.config/tool/rc; echo one > ~/.toolrc");
  CHECK(box.run("cat ~/.toolrc ~/.config/tool/rc").text == "one\nold");
  CHECK_FALSE(box.human("diff").says("tool"));
  CHECK_SAYS(box.run("echo two >> ~/.toolrc; echo new > ~/.config/tool/rc; mkdir -p ~/.new/a; echo x > ~/.new/a/f"),
             "are held in the session's private home");
  CHECK(box.run("cat ~/.toolrc ~/.new/a/f").text == "one\ntwo\nx");
  CHECK(box.must("cat ~/.toolrc ~/.config/tool/rc; ls ~/.new 2>/dev/null || true") == "one\nold");
  for (const char* line : {"+two", "+new", ".new/a/f"}) CHECK_SAYS(box.human("diff"), line);
  CHECK(box.human("discard ~/.config/tool/rc"));
  CHECK(box.human("apply ~/.toolrc ~/.new"));
  CHECK(box.must("cat ~/.toolrc ~/.config/tool/rc ~/.new/a/f") == "one\ntwo\nold\nx");
  box.must("echo y > ~/.new/a/g; echo three >> ~/.toolrc");
  CHECK(box.run("cat ~/.toolrc ~/.config/tool/rc ~/.new/a/*").text == "one\ntwo\nthree\nold\nx\ny");
  CHECK_FALSE(box.human("diff").says("tool"));
}

TEST_CASE("wiping the private home costs nothing, and hidden files are not copied into it") {
  SKIP_IF(backend_is("linux"));
  Sandbox box;
  box.must(
      "mkdir ~/Documents; echo text > ~/Documents/a; echo PRIVATE > ~/.notes; echo '//a/:_authToken=PRIVATE' >> "
      "~/.npmrc");
  box.run("cd; find . -mindepth 1 -delete; ln -s /tmp Documents");
  box.human("apply");
  box.human("apply --force ~/Documents");
  CHECK(box.must("cat ~/Documents/a ~/.notes") == "text\nPRIVATE");
  CHECK(box.human("discard"));
  CHECK(box.run("cat ~/Documents/a ~/.notes; head -1 ~/.npmrc").text ==
        "text\nPRIVATE\nregistry=https://npm.example.test/");
  CHECK_FALSE(box.run("echo x > ~/Documents/a"));
  const std::string home = box.run("echo $HOME").text;
  CHECK_FALSE(box.out(fmt::format("cordon run -- cat {}/.notes", home)).says("PRIVATE"));
  CHECK(box.human("deny read ~/.notes"));
  CHECK_FALSE(box.run("cat ~/.notes ~/.npmrc ~/.ssh/id_test; grep -r PRIVATE ~/").says("PRIVATE"));
}

TEST_CASE("the private home follows the human, and a file that both have changed is merged") {
  SKIP_IF(backend_is("linux"));
  Sandbox box;
  box.must("seq 1 9 > ~/.toolrc; echo a > ~/.gone");
  box.run("echo agent >> ~/.toolrc; cp -p ~/.gone ~/.copy");
  box.must("(echo human; seq 1 9) > ~/.toolrc; rm ~/.gone; mkdir ~/later; echo b > ~/later/f");
  CHECK(box.run("cat ~/later/f ~/.copy; test ! -e ~/.gone").text == "b\na");
  CHECK(box.human("apply ~/.toolrc"));
  CHECK(box.must("sed -n '1p; $p' ~/.toolrc") == "human\nagent");
  CHECK(box.human("allow write ~/later"));
  CHECK(box.run("echo c > ~/later/f"));
  CHECK(content_of(box.home + "/later/f") == "c\n");
}

TEST_CASE("a start-up file from the private home lands only by name, and Cordon's own files never") {
  SKIP_IF(backend_is("linux"));
  Sandbox box;
  box.write_profile("other", "{}");
  box.run(
      "echo evil >> ~/.bashrc; cd ~/.config; rm cordon; mkdir -p cordon/profiles; echo {} > "
      "cordon/profiles/default.json");
  box.human("apply");
  box.human("apply --force ~/.config/cordon");
  CHECK_FALSE(exists(box.home + "/.bashrc"));
  CHECK_FALSE(exists(box.home + "/.config/cordon/profiles/default.json"));
  CHECK(box.human("apply ~/.bashrc"));
  CHECK(content_of(box.home + "/.bashrc") == "evil\n");
}

TEST_CASE("held changes stay with their session, and caches and the private home's path with the project") {
  SKIP_IF(backend_is("linux"));
  Sandbox box;
  box.must("mkdir -p ~/.tool/bin; echo real > ~/.tool/bin/f");
  const Result first = box.run(
      "echo held > ~/.held; mkdir -p ~/Library/Caches; echo warm > ~/Library/Caches/c; ln -s ~/.tool/bin/f link");
  CHECK_FALSE(first.says("Library"));
  SUBCASE("when it is stopped") { box.must("cordon session stop s"); }
  SUBCASE("when its supervisor is killed") {
    const pid_t supervisor = box.supervisor();
    kill(supervisor, SIGKILL);
    REQUIRE(eventually([&] { return !process_info(supervisor); }));
  }
  CHECK(box.must("cordon run -- sh -c 'cat ~/Library/Caches/c; test ! -e ~/.held' 2>/dev/null") == "warm");
  CHECK(box.must("cat link") == "real");
  CHECK_SAYS(box.human("diff"), "+held");
  CHECK(box.must("cordon run --session s -- sh -c 'cat ~/.held' 2>/dev/null") == "held");
}

TEST_CASE("a private home that the agent has made awkward stops no later session, and is not pruned") {
  SKIP_IF(backend_is("linux"));
  Sandbox box;
  box.must("mkdir ~/dots; ln -s dots ~/.config");
  box.run("mkdir ~/.x; echo held > ~/.x/f; chmod 555 ~/.x; rm ~/.config; mkdir ~/.config; touch ~/.config/f");
  const pid_t supervisor = box.supervisor();
  kill(supervisor, SIGKILL);
  REQUIRE(eventually([&] { return !process_info(supervisor); }));
  box.must("cordon session stop s; find ~/.local/state -exec touch -h -d '400 days ago' {} +; cordon session prune");
  CHECK_SAYS(box.human("diff"), "+held");
  CHECK(box.out("cordon run -- sh -c 'test ! -e ~/.x'"));
  CHECK_SAYS(box.human("diff"), "+held");
}

TEST_CASE("an edit of a copy without tokens does not take the real file's tokens away") {
  SKIP_IF(backend_is("linux"));
  Sandbox box;
  box.must("echo '//a/:_authToken=PRIVATE' >> ~/.npmrc");
  CHECK(box.run("cd; (cat .npmrc; echo fund=false) > .new; mv .new .npmrc"));
  CHECK_FALSE(box.human("apply ~/.npmrc"));
  CHECK(contains(content_of(box.home + "/.npmrc"), "PRIVATE"));
}

TEST_CASE("git still takes the identity that the user has for a directory of the home") {
  Sandbox box;
  box.init_git();
  box.must(
      R"(printf '[user]\nemail = work@example.test\n' > ~/.work; git config --global 'includeIf.gitdir:~/project/.path' '~/.work')");
  SUBCASE("in a plain file") {}
  SUBCASE("through a symlink") { box.must("mkdir ~/dots; mv ~/.gitconfig ~/dots/git; ln -s dots/git ~/.gitconfig"); }
  SUBCASE("in a file with a token") {
    box.must("git config --global http.extraHeader 'Authorization: Bearer abcdefgh'");
  }
  CHECK(box.run("git config user.email").text == "work@example.test");
}

TEST_CASE("the path of the home stays text in git's conditions") {
  const Sandbox around;
  std::string parent = around.outside + "/a\"b";
  std::string name = "Work";
  SUBCASE("with a quote") {}
  SUBCASE("with what git itself takes for a pattern") {
    parent += "\\[c]";
    name = "Test";
  }
  make_directories(parent);
  Sandbox box(parent);
  box.init_git();
  box.must("git config -f ~/.work user.name Work; git config --global 'includeIf.gitdir:~/project/.path' '~/.work'");
  REQUIRE(box.must("git config user.name") == name);
  CHECK(box.run("git config user.name").text == name);
}

}  // namespace cordon::test
