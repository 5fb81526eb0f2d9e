#include "os/named_files.hpp"
#include "session/state.hpp"
#include "unit/example.hpp"
#include "unit/scratch.hpp"

namespace cordon::test {

TEST_CASE("a rule follows its file to where a variable has moved it") {
  Example example;
  const Strings moved{"/r/x/gh/hosts.yml", "/r/cargo/credentials.toml", "/r/k1", "/r/k2", "/r/z/.zsh_history"};
  for (const auto& path : moved) CHECK(example.access(path) == "r");
  example.inputs.moves = moves_by_variables({{"XDG_CONFIG_HOME", "/r/x"},
                                             {"CARGO_HOME", "/r/cargo/"},
                                             {"KUBECONFIG", "/r/k1:/r/k2"},
                                             {"ZDOTDIR", "/r/z"},
                                             {"DOCKER_CONFIG", "/r/home"}},
                                            "/r/home", "/r/home/project");
  for (const auto& path : moved) CHECK_MESSAGE(example.access(path) == "-", path);
  for (const char* path : {"/r/x/other", "/r/cargo/bin/cargo", "/r/z/plugins"}) CHECK(example.access(path) == "r");
  CHECK(example.access("~/notes") == "layer");
  CHECK(example.access("~/.config/gh/hosts.yml") == "-");
}

TEST_CASE("a relative GNUPGHOME means the same directory to the rules and to the signer") {
  SessionState record;
  record.home = "/r/home";
  record.project = "/r/home/project";
  CHECK(record.gpg_home() == "/r/home/.gnupg");
  record.user_environment = {{"GNUPGHOME", "../keys"}};
  Example example;
  example.inputs.moves = record.moves();
  CHECK(record.gpg_home() == "/r/home/keys");
  CHECK(example.access("~/keys/private-keys-v1.d/key") == "-");
}

TEST_CASE("a rule follows its file to every other mount") {
  Example example;
  example.inputs.mounts = {{{"1", "/", "/"},
                            {"2", "/@home", "/r/home"},
                            {"2", "/", "/top"},
                            {"2", "/@home/.ssh/one", "/key"},
                            {"2", "/@home/docs", "/docs"},
                            {"2", "/@home", "/covered"},
                            {"3", "/", "/covered"},
                            {"2", "/@home/.vimrc", "/r/home/project/vimrc"}}};
  for (const char* path : {"/top/@home/.ssh/id", "/key"}) CHECK_MESSAGE(example.access(path) == "-", path);
  for (const char* path : {"/top/@home/notes", "/docs/a", "/covered/.ssh/id", "vimrc"})
    CHECK_MESSAGE(example.access(path) == "r", path);
  example.allow(WriteFile{"/top"});
  CHECK(example.access("/top/@home/notes") == "rw");
  CHECK(example.access("/top/@home/project/.git/hooks/pre-commit") == "r");
  example.grants.clear();
  example.names = {"strict"};
  for (const char* path : {"/top/@home/notes", "/docs/a"}) CHECK_MESSAGE(example.access(path) == "-", path);
}

TEST_CASE("names are folded as Unicode says") {
  Example example;
  example.inputs.fold_case = true;
  example.with("{\"files\": {\"hide\": [\"caf\u00e9\", \"\u0394\"]}}");
  for (const char* path : {"CAFE\u0301/a", "\u03b4", "CAF\u00c9/\xff"})
    CHECK_MESSAGE(example.access(path) == "-", path);
  CHECK(example.access("cafe") == "rw");
  CHECK(example.access(".git/hoo\u200c\u212as/x") == "r");
}

TEST_CASE("a command's words name files, wherever they stand in it") {
  const ScratchDirectory scratch;
  const std::string& top = scratch.path;
  make_directories(top + "/d");
  for (const char* name : {"/a.py", "/d/b", "/with blank"}) replace_file(top + name, "");
  const auto named = [&](const std::string& text) {
    std::set<std::string> names;
    for (const NamedFile& file : files_named_in(text, top, "/h"))
      names.insert(file.path.substr(top.size() + 1) + (file.relative ? "" : "!"));
    return join({names.begin(), names.end()}, ",");
  };
  CHECK(named("python3 a.py %f") == "a.py");
  CHECK(named("!f() { sh -c 'node --require=./a.py'; }; f") == "a.py");
  CHECK(named("\"$CLAUDE_PROJECT_DIR\"/d/b") == "d/b!");
  CHECK(named("cd \"$(git rev-parse --show-toplevel)/d\" && ./b") == "d/b!");
  CHECK(named("sh 'with blank'") == "with blank");
  CHECK(named("scripts/later.sh") == "scripts/later.sh");
  for (const char* text : {"vendor/model-2.5", "origin/main", "https://a.test/a.py", "/usr/bin/vi d", "*.py"})
    CHECK_MESSAGE(named(text).empty(), text);
}

TEST_CASE("a script sources files, but not in its functions") {
  const std::string script =
      "D=~/d\n[ -f x ] && . \"$D/a\"\nf() {\n  source b\n}\n# . c\nif true; then source ${U:-e}/f; fi\n. $UNKNOWN/g\n";
  CHECK(files_sourced_by(script, "/p", {{"HOME", "/h"}}) == Strings{"/h/d/a", "/p/e/f"});
}

}  // namespace cordon::test
