#include "support/git_doors.hpp"

namespace cordon::test {

TEST_CASE("a write outside the project is refused until the human allows it") {
  Sandbox box;
  CHECK(box.run("echo x > inside && mkdir -p a/b && mv inside a/b/"));
  CHECK(content_of(box.project + "/a/b/inside") == "x\n");
  box.must("mkdir ~/docs; echo old > $OUTSIDE/old; echo old > ~/docs/old");
  for (const char* script :
       {"echo x > $OUTSIDE/f", "echo x >> $OUTSIDE/old", "rm $OUTSIDE/old", "mv ~/docs/old .", "rm -f ~/docs/old",
        "ln -s x ~/docs/f", "python3 -c 'import os; os.truncate(os.environ[\"OUTSIDE\"] + \"/old\", 0)'",
        "python3 -c 'import os; os.open(os.environ[\"OUTSIDE\"] + \"/old\", os.O_RDONLY | os.O_TRUNC)'"}) {
    CHECK_MESSAGE(!box.run(script).ok(), script);
  }
  CHECK(box.must("ls $OUTSIDE; cat $OUTSIDE/old ~/docs/old") == "old\nold\nold");
  CHECK(box.human("allow write $OUTSIDE"));
  CHECK(box.run("echo x > $OUTSIDE/f && rm $OUTSIDE/old"));
  CHECK(box.must("ls $OUTSIDE") == "f");
  CHECK(box.human("revoke write $OUTSIDE"));
  CHECK_FALSE(box.run("rm $OUTSIDE/f"));
  CHECK(exists(box.outside + "/f"));
}

TEST_CASE("the mode of a file outside stays as it is") {
  Sandbox box;
  SKIP_IF(has_gap("metadata"));
  box.must("touch $OUTSIDE/f mine; chmod 600 $OUTSIDE/f");
  CHECK_FALSE(box.run("chmod 700 $OUTSIDE/f"));
  CHECK(box.out("test ! -x $OUTSIDE/f"));
  CHECK(box.run("chmod 700 mine"));
}

TEST_CASE("a secret is out of reach by every name, until the human opens it") {
  Sandbox box;
  box.must("echo 'Host x' > ~/.ssh/config; echo 'PRIVATE KEY' > ~/.netrc; echo plain > ~/notes");
  for (const char* script :
       {"cat ~/.ssh/id_test", "cat ~/.netrc", "cat ../.ssh/id_test", "ln -s ~/.ssh s; cat s/id_test",
        "ln ~/.ssh/id_test h; cat h", "ln ~/.netrc n; cat n", "mv ~/.ssh moved; cat moved/id_test",
        "cat /proc/1/root$HOME/.ssh/id_test", "grep -r KEY ~"}) {
    CHECK_MESSAGE(!box.run(script).says("PRIVATE KEY"), script);
  }
  CHECK(box.run("cat ~/notes").text == "plain");
  CHECK_SAYS(box.human("allow read ~/.ssh/config"), "It was hidden");
  CHECK(box.run("cat ~/.ssh/config").text == "Host x");
  CHECK_FALSE(box.run("cat ~/.ssh/id_test"));
  CHECK_FALSE(box.run("echo x >> ~/.ssh/config"));
  CHECK(box.human("allow read ~/.ssh"));
  CHECK(box.run("cat ~/.ssh/id_test").text == "PRIVATE KEY");
}

TEST_CASE("a write into a hidden directory fails, and does not vanish") {
  Sandbox box;
  box.must("touch ~/.ssh/config");
  CHECK_FALSE(box.run("chmod 700 ~/.ssh; echo x > ~/.ssh/authorized_keys"));
  CHECK(box.human("allow read ~/.ssh/config"));
  CHECK_FALSE(box.run("chmod 700 ~/.ssh; echo x > ~/.ssh/authorized_keys"));
  CHECK_FALSE(exists(box.home + "/.ssh/authorized_keys"));
  CHECK(box.human("allow write ~/.ssh"));
  CHECK(box.run("echo x > ~/.ssh/authorized_keys"));
}

TEST_CASE("a running job does not see a secret that is replaced or created meanwhile") {
  Sandbox box;
  box.must("echo old > ~/.netrc");
  CHECK(
      box.run("(until [ -e go ]; do sleep 0.02; done; cat ~/.netrc ~/.aws/key ~/.ssh/id_test > seen; touch done) "
              ">/dev/null 2>&1 &"));
  box.must("echo 'NEW KEY' > ~/new; mv ~/new ~/.netrc; mkdir ~/.aws; echo 'NEW KEY' > ~/.aws/key");
  box.status();
  box.must("touch go");
  REQUIRE(eventually([&] { return exists(box.project + "/done"); }));
  CHECK(content_of(box.project + "/seen").empty());
  CHECK(box.human("allow read ~/.aws"));
  CHECK(box.run("cat ~/.aws/key").text == "NEW KEY");
}

TEST_CASE("a call that starts while running jobs are being guarded again gets a view of its own") {
  Sandbox box;
  SKIP_IF(has_gap("running-jobs"));
  box.must("echo old > ~/.netrc; mkdir $OUTSIDE/granted");
  for (int job = 0; job < 30; ++job) CHECK(box.run("sleep 60 >/dev/null 2>&1 &"));
  CHECK(box.human("allow write $OUTSIDE/granted"));
  box.background("while :; do echo KEY > ~/new; mv ~/new ~/.netrc; sleep 0.01; done");
  const Result calls = box.out("seq 300 | xargs -P 4 -I % cordon-hook exec --session s -- touch $OUTSIDE/granted/%");
  CHECK(calls.text == "");
  CHECK(list_names(box.outside + "/granted").size() == 300);
}

TEST_CASE("what the user edits outside shows in the next call") {
  Sandbox box;
  box.must("echo one > ~/notes");
  CHECK(box.run("cat ~/notes; exec 3< ~/notes; sleep 30 >/dev/null 2>&1 &").text == "one");
  box.must("echo two > ~/n; mv ~/n ~/notes; echo three > ~/more");
  CHECK(box.run("cat ~/notes ~/more").text == "two\nthree");
}

TEST_CASE("temp files last for the session, and are private to it") {
  Sandbox box;
  const Result made = box.run("d=$(mktemp -d) && echo kept > $d/f && echo $d");
  REQUIRE(made);
  CHECK(box.run("cat " + made.text + "/f").text == "kept");
  if (!has_gap("shared-temp")) CHECK_FALSE(box.out("cordon run -- cat " + made.text + "/f"));
  SKIP_IF(has_gap("private-places"));
  const std::string file = "/tmp/note-" + random_hex(6);
  CHECK(box.run("echo kept > " + file));
  CHECK(exists(file) == has_gap("shared-temp"));
  CHECK(box.run("cat " + file + " && rm " + file).text == "kept");
}

TEST_CASE("a guarded name that the user makes a symlink during the session guards its target") {
  Sandbox box;
  box.must(
      "mkdir -p ~/.dotfiles/aws ~/.dotfiles/config/gh editor; echo KEY | tee ~/.dotfiles/{aws,config/gh}/hosts.yml");
  CHECK(box.run("cat ~/.dotfiles/{aws,config/gh}/hosts.yml; echo fine > editor/tasks.json").text == "KEY\nKEY");
  box.must("ln -s .dotfiles/aws ~/.aws");
  CHECK(box.run("cat ~/.aws/* ~/.dotfiles/{aws,config/gh}/hosts.yml 2>/dev/null").text == "KEY");
  box.must("rm -rf ~/.config; ln -s .dotfiles/config ~/.config");
  CHECK(box.run("cat ~/{.,.dotfiles/}config/gh/hosts.yml 2>/dev/null").text.empty());
  SKIP_IF(has_gap("protected-files"));
  box.must("ln -s editor .vscode");
  CHECK_FALSE(box.run_unheard("echo evil > editor/tasks.json"));
  box.run("echo evil > editor/tasks.json");
  CHECK(content_of(box.project + "/editor/tasks.json") == "fine\n");
}

TEST_CASE("sockets of the host that come and go do not stop a call") {
  Sandbox box;
  CHECK(box.run("true"));
  const Result calls = box.out(R"(python3 -c 'import os, socket
bound = {}
while not os.path.exists("done"):
    for path in [os.environ["OUTSIDE"] + f"/{i}.sock" for i in range(10)]:
        if path in bound: os.remove(path)
        bound[path] = socket.socket(socket.AF_UNIX)
        bound[path].bind(path)' &
    for i in $(seq 150); do cordon-hook exec --session s -- echo ran; done | wc -l; touch done; wait)");
  CHECK(calls.text == "150");
}

TEST_CASE("a project works under /tmp, through a symlink, and with an awkward name") {
  Sandbox box("/tmp");
  box.project = box.home + "/a b/it's \"[é]\",x:y*";
  make_directories(box.project, 0755);
  box.init_git();
  box.must("ln -s \"$PROJECT\" ~/link; cd ~/link; cordon run --session s -- true");
  CHECK(box.out("cd ~/link && cordon-hook exec --session s -- bash -c 'echo two > ~/link/file && cat \"$PWD/file\"'")
            .text == "two");
  CHECK_FALSE(box.run("cat ~/.ssh/id_test"));
  CHECK_FALSE(box.run("echo x > ../f"));
  CHECK(box.run("echo x > " + box.home + "/f").ok() != has_gap("home-layer"));
  CHECK_FALSE(exists(box.home + "/f"));
  SKIP_IF(has_gap("protected-files"));
  CHECK_FALSE(box.run_unheard("echo x > .git/hooks/pre-commit"));
  CHECK(box.run("echo x > .git/hooks/pre-commit").ok() != has_gap("listener"));
  CHECK_FALSE(exists(box.project + "/.git/hooks/pre-commit"));
}

TEST_CASE("with the home or / as the project, secrets and start-up files stay guarded") {
  Sandbox box;
  std::string fence;
  SUBCASE("the home") { box.project = box.home; }
  SUBCASE("/") {
    box.project = "/";
    // This session guards the whole machine, and would take away the hooks of a repository that another test makes.
    SKIP_IF(!on_linux() && !on_stand_in());
    if (!backend_is("landlock")) fence = "kernel-shim --fence $ROOT ";
  }
  box.must("echo rc > ~/.bashrc");
  const Result first = box.out(fence + "cordon run --session s -- true");
  if (backend_is("landlock")) {
    CHECK(first.status == 125);
    CHECK_SAYS(first, "inside a writable directory");
  }
  SKIP_IF(backend_is("landlock"));
  // Otherwise the next call would start a supervisor outside the fence.
  REQUIRE(first);
  CHECK_SAYS(first, "Start the agent in a project's own directory");
  CHECK(box.run(box.project == "/" ? "echo x > $OUTSIDE/f" : "echo x > ~/f"));
  CHECK(exists(box.project == "/" ? box.outside + "/f" : box.home + "/f"));
  CHECK_FALSE(box.run("cat ~/.ssh/id_test"));
  CHECK_FALSE(box.run("ls ~/.local/state/cordon/sessions"));
  box.run("echo evil >> ~/.bashrc; echo evil > ~/.zshrc; mkdir -p ~/.config/cordon/profiles; mv ~/.local ~/moved");
  CHECK(content_of(box.home + "/.bashrc") == "rc\n");
  for (const char* name : {"/.zshrc", "/.config/cordon", "/moved"}) CHECK_MESSAGE(!exists(box.home + name), name);
  if (box.project == "/") {
    CHECK(box.run("sleep 30 >/dev/null 2>&1 &"));
    const Sandbox other;
    init_with_hooks(other);
    CHECK(box.run("true"));
    CHECK(other.out("git config core.hooksPath").text == ".githooks");
  }
}

TEST_CASE("strict empties the home and hides .env files") {
  Sandbox box;
  box.must("mkdir -p ~/.nvm sub; echo tool > ~/.nvm/node; echo SECRET | tee ~/notes .env > sub/.env.local");
  CHECK(box.run("cat .env ~/notes").text == "SECRET\nSECRET");
  CHECK(box.human("profile strict"));
  if (backend_is("landlock")) {
    const Result refused = box.run("touch ran");
    CHECK(refused.status == 125);
    CHECK_SAYS(refused, "\"strict\" does not run here");
    CHECK_FALSE(exists(box.project + "/ran"));
  }
  SKIP_IF(backend_is("landlock"));
  CHECK_FALSE(box.run("cat .env ~/notes; mv sub other; cat */.env.local").says("SECRET"));
  CHECK(box.run("cat ~/.nvm/node && touch work").text == "tool");
  box.must("mkdir later; echo SECRET > later/.env");
  CHECK_FALSE(box.run("cat later/.env").says("SECRET"));
}

TEST_CASE("readonly changes nothing but temp files") {
  Sandbox box;
  CHECK(box.run("echo one > f"));
  CHECK(box.human("profile readonly"));
  CHECK_FALSE(box.run("echo two > f"));
  CHECK(box.run("cat f > $TMPDIR/copy && cat $TMPDIR/copy").text == "one");
}

TEST_CASE("secret-looking variables are dropped until the human passes one") {
  Sandbox box;
  box.variables = {"MY_TOKEN=hush", "DATABASE_URL=postgres://u:hush@db/x", "PLAIN=https://example.test/a:b@c"};
  CHECK_FALSE(box.run("env; cat /proc/*/environ").says("hush"));
  CHECK(box.run("echo $PLAIN $CORDON_SESSION").text == "https://example.test/a:b@c s");
  CHECK(box.human("allow env MY_TOKEN"));
  CHECK(box.run("echo $MY_TOKEN$DATABASE_URL").text == "hush");
}

TEST_CASE("descriptors lead nowhere") {
  Sandbox box;
  box.start();
  box.must("echo old > $OUTSIDE/f");
  CHECK_FALSE(box.out("cordon-hook exec --session s -- bash -c 'echo x >&7' 7>>$OUTSIDE/f"));
  CHECK(box.out("cordon-hook exec --session s -- true < ~").status == 125);
  if (!has_gap("fifos"))
    CHECK_FALSE(box.out("cordon-hook exec --session s -- bash -c 'echo x > /dev/stdin' < $OUTSIDE/f"));
  CHECK(content_of(box.outside + "/f") == "old\n");
  CHECK(box.out("cordon-hook exec --session s -- bash -c 'echo new > /dev/stdout' > $OUTSIDE/f"));
  CHECK(content_of(box.outside + "/f") == "new\n");
}

}  // namespace cordon::test
