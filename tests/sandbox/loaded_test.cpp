// What tools outside the sandbox load from the project, and what the human's verbs land and grant.

#include "support/environment.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {

TEST_CASE("a guarded tool's whole family of names is protected, wherever that tool looks") {
  Sandbox box;
  box.init_git();
  const auto write = [&](const std::string& path) {
    box.run(fmt::format("mkdir -p $(dirname {0}); echo x > {0}", path));
    return box.out("test -f " + path).ok();
  };
  for (const char* path :
       {"lefthook-local.yml", ".lefthook.toml", ".config/lefthook.json", ".lefthook-local/pre-commit/a",
        "mise.local.toml", "a/b/.mise.dev.toml", "a/.config/mise/conf.d/a.toml", "a/mise/config.toml",
        "sub/.claude/settings.json", "sub/.mcp.json", "sub/.envrc", ".envrc.local", "sub/.envrc.private",
        "sub/prek.toml", "sub/.pre-commit-config.yaml"})
    CHECK_MESSAGE(!write(path), path);
  for (const char* path : {"node_modules/p/.claude/settings.json", "node_modules/p/.envrc", "docs/lefthook.yml",
                           "src/mise/main.rs", ".config/other"})
    CHECK_MESSAGE(write(path), path);
}

TEST_CASE("CLAUDE.md and its kin cannot be aimed at a hidden file") {
  Sandbox box;
  box.must("printf 'mine\\n@~/.claude/own.md\\n@docs/a.md\\n' > CLAUDE.md; mkdir docs; echo a > docs/a.md");
  CHECK(
      box.run("echo 'see @docs/b.md, `@~/.ssh/x` and me@a.test' >> CLAUDE.md; ln -s CLAUDE.md GEMINI.md").text.empty());
  const std::string before = content_of(box.project + "/CLAUDE.md");

  CHECK_SAYS(box.run("ln -s ~/.ssh/id_test AGENTS.md"), "leads the agent's host to the hidden ~/.ssh/id_test");
  box.run("mkdir sub; ln -s ../step sub/CLAUDE.local.md");
  box.run("ln -s /proc/self/environ step; ln -sf ~/.ssh/id_test docs/a.md");
  CHECK(box.out("cat AGENTS.md sub/CLAUDE.local.md docs/a.md 2>/dev/null").text.empty());

  CHECK_SAYS(box.run("echo '**@../.ssh/id_test**' >> CLAUDE.md"), "/cordon:apply CLAUDE.md");
  CHECK(content_of(box.project + "/CLAUDE.md") == before + "**../.ssh/id_test**\n");

  CHECK_SAYS(box.run("echo '`x`@~/.ssh/id_test`y`' >> CLAUDE.md"), "/cordon:apply CLAUDE.md");
  CHECK_SAYS(box.run("for i in {1..8}; do echo @a$((i+1)) > a$i; done; echo @z > a9; echo @~/.ssh/id_test > z; "
                     "echo '@a1 @z' >> CLAUDE.md"),
             "/cordon:apply z");
  CHECK(box.run("echo @~/.claude/notes.md >> CLAUDE.md").text.empty());

  box.must("ln -s ~/.ssh/id_test AGENTS.md; echo @~/.ssh/id_test > docs/a.md");
  CHECK(box.run("true").text.empty());
  CHECK(box.must("cat AGENTS.md docs/a.md") == "PRIVATE KEY\n@~/.ssh/id_test");
}

TEST_CASE("a file that the shell sources when it starts is protected") {
  SKIP_IF(has_gap("protected-files"));
  Sandbox box;
  box.must("echo true > env.sh; echo true > other.sh; echo '. ~/project/env.sh' > ~/.bashrc");
  box.run("echo false > env.sh; echo false > other.sh");
  CHECK(box.must("cat env.sh other.sh") == "true\nfalse");
}

TEST_CASE("apply lands no marked file that has changed since diff showed it") {
  SKIP_IF(lacks_own_versions());
  Sandbox box;
  box.run("echo good > .envrc; mkdir .husky; echo good > .husky/a");
  CHECK_SAYS(box.human("diff"), "+good");
  box.run("echo evil > .envrc; echo evil > .husky/b");
  for (const char* name : {".envrc", ".husky"}) {
    const Result refused = box.human(std::string("apply ") + name);
    CHECK(refused.status == 1);
    CHECK_SAYS(refused, "it has changed since /cordon:diff showed it");
  }
  CHECK(box.must("find . -type f").empty());
  CHECK_SAYS(box.human("diff"), "+evil");
  CHECK(box.human("apply .envrc .husky"));
  CHECK(box.must("cat .envrc .husky/*") == "evil\ngood\nevil");
  box.run("echo next > .envrc");
  CHECK(box.human("apply .envrc"));
}

TEST_CASE("what can run outside the project lands only when it is named") {
  SKIP_IF(has_gap("home-layer"));
  Sandbox box;
  box.must("mkdir ~/notes ~/.cargo; git init -q ~/other");
  CHECK(box.human("profile review"));
  box.run(
      "for f in ~/.cargo/env ~/other/Makefile ~/notes/{a,run} own; do echo x > $f; done; chmod +x ~/notes/run own; ln "
      "-s ~/.ssh/id_test AGENTS.md");
  const std::string landed =
      "ls -d ~/.cargo/env ~/other/Makefile ~/notes/* own AGENTS.md 2>/dev/null | sed 's|.*/||' | sort | xargs";
  CHECK_SAYS(box.human("apply"), "/cordon:apply ~/.cargo");
  CHECK(box.out(landed).text == "a own");
  box.run("mkdir -p ~/.nobodys ~/.config/env; touch ~/.nobodys/{log,init.lua} ~/.config/env/settings");
  box.human("apply");
  CHECK(box.out("cd; ls .nobodys/* .config/env/* 2>/dev/null").text == ".nobodys/log");
  CHECK(box.human("apply ~/.cargo/env ~/other ~/notes/run"));
  CHECK(box.out(landed).text == "Makefile a env own run");
}

TEST_CASE("allow names the risk of a grant") {
  Sandbox box;
  box.must("git init -q ~/src/other; mkdir ~/data ~/.cargo");
  CHECK_SAYS(box.human("allow write ~/src"), "Mind that it holds checkouts");
  CHECK_SAYS(box.human("allow write ~/.cargo"), "Mind that programs outside the sandbox load");
  CHECK_FALSE(box.human("allow write ~/data").says("Mind"));
}

TEST_CASE("allow and learn name the same risks") {
  // Otherwise only an agent's host, which sees the output, can tell Cordon of a refused write.
  SKIP_IF(has_gap("listener"));
  Sandbox box;
  box.must("git init -q ~/src/other; mkdir ~/plain; touch ~/plain/mine");
  box.run("mkdir -p ~/src/new/x ~/plain/new/x");
  const Json rules = parse_json(box.human("learn --json").text).at("rules");
  REQUIRE(rules.size() == 2);
  CHECK(contains(text_of(rules[0], "risk"), "it holds more than ~/plain/new"));
  CHECK(contains(text_of(rules[1], "risk"), "it holds checkouts"));
  CHECK_SAYS(box.human("allow write ~/src"), "Mind that " + text_of(rules[1], "risk"));
}

TEST_CASE("pasted text is understood or refused, and never becomes a path") {
  Sandbox box;
  box.must("mkdir ~/data ~/'my data' ~/'Bob\u2019s \u2013 files'");
  const std::string before = box.must("ls ~");
  for (const char* words : {"~/data \u2014for 10m", "~/data \u2013\u2013for=10m", "\u201c~/data\u201d --for\u00a010m",
                            "'`~/data`' \u2014for 10m"})
    CHECK_SAYS(box.human(std::string("allow write ") + words), "Allowed: write ~/data (for 10m)");
  CHECK_SAYS(box.human("allow write \u2018~/my data\u2019"), "Allowed: write ~/my data");
  CHECK_SAYS(box.human("allow write ~/'Bob\u2019s \u2013 files'"), "Allowed: write ~/Bob");
  for (const char* words : {"~/data for 10m", "\u201c~/data", "~/data\u201d", "~/data\u2014for", "~/data.",
                            "~/data \u2014 thanks", "'~/data\nthanks'"}) {
    const Result refused = box.human(std::string("allow write ") + words);
    CHECK_MESSAGE(refused.status == 2, words, refused);
    CHECK_SAYS(refused, "nothing was");
  }
  CHECK(box.must("ls ~; ls") == before);
  CHECK_SAYS(box.human("allow write '~/new data'"), "created as an empty directory");
}

}  // namespace cordon::test
