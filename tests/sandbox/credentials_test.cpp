#include "support/environment.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {

TEST_CASE("a credential store is guarded where its tool really looks") {
  Sandbox box;
  box.must(
      R"(cd $OUTSIDE; mkdir -p xdg/{gh,pip} cargo; echo HUSH | tee xdg/gh/hosts.yml cargo/credentials.toml kube >/dev/null
    printf 'fund=false\n_authToken=HUSH\n' > npm.cfg; printf '[global]\nindex-url=https://u:HUSH@moved.test/\n' > xdg/pip/pip.conf; echo open > xdg/other)");
  const std::string show =
      "cd $OUTSIDE; cat xdg/gh/* xdg/pip/* cargo/* kube npm.cfg xdg/other $NPM_CONFIG_USERCONFIG $PIP_CONFIG_FILE";
  CHECK(box.must("cordon run -- bash -c '" + show + "' 2>/dev/null | grep -c HUSH") == "5");
  box.variables = {"XDG_CONFIG_HOME=" + box.outside + "/xdg", "CARGO_HOME=" + box.outside + "/cargo",
                   "KUBECONFIG=" + box.outside + "/kube", "NPM_CONFIG_USERCONFIG=" + box.outside + "/npm.cfg"};
  const Result seen = box.run(show);
  CHECK_FALSE(seen.says("HUSH"));
  for (const char* part : {"open", "fund=false", "index-url=https://moved.test/"}) CHECK_SAYS(seen, part);
}

TEST_CASE("tokens in git's configuration and in start-up files cannot be read, and both still work") {
  Sandbox box;
  box.init_git();
  box.must(R"(git config --global github.token HUSH; git config --global include.path .gitconfig.local
    printf '[url "https://HUSH@a.test/"]\ninsteadOf = a:\n[alias]\nhi = version\n' > ~/.gitconfig.local
    printf 'export MY_TOKEN=HUSH MINE=1\n. ~/.more\n' > ~/.bashrc; echo 'export X_KEY_2=HUSH' > ~/.more
    mkdir -p ~/.bashrc.d ~/.config/fish/conf.d; echo 'for f in ~/.bashrc.d/*; do . "$f"; done' >> ~/.bashrc
    echo 'export A_TOKEN="${A_TOKEN:-HUSH}" B_PASSWORD=a\;HUSH' > ~/.bashrc.d/a
    cd ~/.config/fish; touch config.fish; echo 'set -x C_TOKEN HUSH' > conf.d/c.fish)");
  const std::string show =
      "git config --list; cat ~/.gitconfig ~/.gitconfig.local ~/.bashrc ~/.more ~/.bashrc.d/a "
      "~/.config/fish/conf.d/c.fish";
  CHECK_FALSE(box.run(show).says("HUSH"));
  CHECK(box.run("git hi >/dev/null && git commit -q --allow-empty -m x && git log -1 --format=%an").text == "Test");
  if (backend_is("linux")) CHECK(box.run(". ~/.bashrc; echo $MINE").text == "1");
  if (!has_gap("protected-files")) {
    CHECK(box.human("profile strict"));
    CHECK_FALSE(box.run(show).says("HUSH"));
    CHECK(box.run("git hi >/dev/null && git config user.name").text == "Test");
  }
  CHECK(box.human("allow read ~/.bashrc"));
  CHECK_SAYS(box.run(show), "MY_TOKEN=HUSH");
}

TEST_CASE("a variable with a token is dropped under any name") {
  Sandbox box;
  box.variables = {"OPENAI_API_KEY_2=HUSH",
                   "REMOTE=https://HUSH@a.test/r",
                   "X=ghp_HUSH0123456789abcdefghij",
                   "PLAIN=shown",
                   "GIT_CONFIG_COUNT=1",
                   "GIT_CONFIG_KEY_0=http.extraHeader",
                   "GIT_CONFIG_VALUE_0=Authorization: Basic HUSH"};
  const Result seen = box.run("env; git config user.name");
  CHECK(seen);
  CHECK_FALSE(seen.says("HUSH"));
  CHECK_SAYS(seen, "PLAIN=shown");
  CHECK(box.human("allow env X"));
  CHECK_SAYS(box.run("env"), "X=ghp_HUSH");
}

TEST_CASE("settings that do not parse are hidden and reported, and only a registry's key opens a host") {
  Sandbox box;
  box.must(R"(mkdir -p ~/.cargo ~/.config/{uv,pip}; printf 'token = "HUSH\n' > ~/.cargo/config.toml
    printf 'python-install-mirror = "https://other.test"\n[[index]]\nurl = "https://uv.test"\n' > ~/.config/uv/uv.toml
    printf '[global]\nindex-url = http://pypi-proxy.test:3141\nnote = https://other.test\n' > ~/.config/pip/pip.conf)");
  CHECK_FALSE(box.run("cat ~/.cargo/config.toml").says("HUSH"));
  CHECK_SAYS(box.human("status"),
             "~/.cargo/config.toml is hidden, because it may have credentials and cannot be parsed: line 1");
  for (const char* host : {"uv.test", "pypi-proxy.test:3141"})
    CHECK_MESSAGE(box.human(std::string("why net ") + host), host);
  CHECK_FALSE(box.human("why net other.test"));
  box.must("echo 'jobs = 2' > ~/.cargo/config.toml");
  CHECK(box.run("cat ~/.cargo/config.toml").text == "jobs = 2");
}

TEST_CASE("a token in the project's own git configuration is reported") {
  Sandbox box;
  box.init_git();
  box.must("git remote add a https://me@a.test/r");
  CHECK_FALSE(box.human("status").says("can read the credential"));
  box.must("git remote add b https://me:HUSH@a.test/r");
  const Result status = box.human("status");
  CHECK_SAYS(status, "the agent can read the credential under remote.url");
  CHECK_FALSE(status.says("HUSH"));
}

TEST_CASE("private-home shows only what toolchains need, and keeps the network") {
  Sandbox box;
  box.init_git();
  box.must(
      R"(mkdir -p ~/notes ~/.cargo/bin; echo diary > ~/notes/a; echo diary > ~/.oddrc; echo tool > ~/.cargo/bin/t; echo _authToken=HUSH >> ~/.npmrc)");
  CHECK(box.run("cat ~/notes/a ~/.oddrc").text == "diary\ndiary");
  for (const char* profile : {"+private-home", "review +private-home"}) {
    if (profile[0] == 'r' && has_gap("home-layer")) continue;
    CHECK(box.human(std::string("profile ") + profile));
    const Result seen = box.run("cat ~/notes/a ~/.oddrc ~/.cargo/bin/t ${NPM_CONFIG_USERCONFIG:-~/.npmrc}");
    CHECK_FALSE(seen.says("diary"));
    CHECK_FALSE(seen.says("HUSH"));
    CHECK_SAYS(seen, "tool\nregistry=https://npm.example.test/");
    CHECK(box.run("mkdir -p $CARGO_HOME/registry $npm_config_cache && git commit -q --allow-empty -m x"));
    for (const char* host : {"npm.example.test", "github.com"}) CHECK(box.human(std::string("why net ") + host));
  }
}

TEST_CASE("a hidden file is hidden at a second mount too, also one that comes later") {
  SKIP_IF(!on_linux() || !backend_is("linux"));
  Sandbox box;
  box.must("mkdir $OUTSIDE/{'the home',later}; echo open > ~/note; touch $OUTSIDE/key");
  replace_file(box.root + "/inside.sh", R"(set -e; mount --make-rshared /
    mount --bind ~ "$OUTSIDE/the home"; mount --bind ~/.ssh/id_test $OUTSIDE/key
    look() { cordon run --profile $1 --session $1 -- bash -c 'cd $OUTSIDE; cat */.ssh/id_test key */.local/state/cordon/sessions/*/session.json */note' 2>/dev/null || true; }
    echo control $(cat "$OUTSIDE/the home/.ssh/id_test" $OUTSIDE/key)
    echo default $(look default); echo strict $(look strict)
    mount --bind ~ $OUTSIDE/later; echo later $(look default)
    cordon session stop default >/dev/null; cordon session stop strict >/dev/null)");
  const std::string own_mounts = geteuid() == 0 ? "unshare -m" : "unshare -rm";
  CHECK(box.out(own_mounts + " bash $ROOT/inside.sh").text ==
        "control PRIVATE KEY PRIVATE KEY\ndefault open\nstrict\nlater open open");
}

TEST_CASE("the control socket turns a confined client away, even one that can reach it") {
  SKIP_IF(has_gap("own-sockets"));
  Sandbox box;
  box.start();
  box.must("ln ~/.local/state/cordon/sessions/s/control.sock reach.sock");
  // The supervisor waits for a client's request, and closes at once on one that it turns away.
  const std::string probe = R"(python3 -c 'import socket
s = socket.socket(socket.AF_UNIX); s.connect("reach.sock"); s.settimeout(1)
try: print("closed" if s.recv(1) == b"" else "?")
except socket.timeout: print("served")')";
  CHECK(box.must(probe) == "served");
  CHECK(box.run(probe).text == "closed");
}

}  // namespace cordon::test
