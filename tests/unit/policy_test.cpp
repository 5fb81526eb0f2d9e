#include "unit/example.hpp"

namespace cordon::test {

TEST_CASE("the shipped profiles do what their table says") {
  Example example;
  CHECK(example.access("src/a.c") == "rw");
  CHECK(example.access(".env") == "rw");
  example.inputs.documents = {"docs", "go"};
  CHECK(example.access("~/docs/notes") == "r");
  CHECK(example.access("~/go/src/mine") == "r");
  for (const char* path : {"~/.toolrc", "~/.bashrc", "~/go/pkg/mod", "~/new/file"})
    CHECK(example.access(path) == "layer");
  CHECK(example.access("/etc/hosts") == "r");
  CHECK(example.access("~/.ssh/id_rsa") == "-");
  CHECK(example.access("/run/docker.sock") == "-");
  for (const char* path :
       {".git/hooks/pre-commit", ".git/config", ".git/commondir", "lib/.git/config", "lib/.git",
        ".git/modules/a/b/hooks/x", ".claude/settings.json", "x/.claude/skills/s/SKILL.md", ".mcp.json"}) {
    CHECK_MESSAGE(example.access(path) == "r", path);
  }
  CHECK(example.access(".git/index") == "rw");
  example.names = {"strict"};
  CHECK(example.access("src/a.c") == "rw");
  CHECK(example.access("deep/down/.env.local") == "-");
  CHECK(example.access("~/notes") == "-");
  CHECK(example.access("~/.nvm/bin/node") == "r");
  example.names = {"readonly"};
  CHECK(example.access("src/a.c") == "r");
  CHECK(example.access("/tmp/scratch") == "rw");
}

TEST_CASE("the most specific path wins") {
  CHECK(Example().allow(WriteFile{"/r/home"}).access("~/.ssh/id_rsa") == "-");
  CHECK(Example().allow(WriteFile{"/r/home"}).access("~/.bashrc") == "r");
  CHECK(Example().allow(WriteFile{"/r/home"}).access("~/notes") == "rw");
  CHECK(Example().allow(ReadFile{"/r/home/.ssh/config"}).access("~/.ssh/config") == "r");
  CHECK(Example().allow(ReadFile{"/r/home/.ssh/config"}).access("~/.ssh/id_rsa") == "-");
  CHECK(Example().allow(WriteFile{"/r/home/project/.git"}).access(".git/hooks/x") == "r");
  CHECK(Example().allow(WriteFile{"/r/data"}).access("/r/database") == "r");
}

TEST_CASE("on one path the later rule wins, and within a file the stricter") {
  CHECK(Example().with(R"({"files":{"hide":["/d"],"write":["/d"]}})").access("/d/f") == "-");
  CHECK(Example().with(R"({"files":{"hide":["/d"]}})").with(R"({"files":{"write":["/d"]}})").access("/d/f") == "rw");
  CHECK(Example().with(R"({"files":{"write":["/d"]}})").deny(WriteFile{"/d"}).access("/d/f") == "r");
  CHECK(Example().with(R"({"files":{"hide":["**/*.pem"]}})").allow(ReadFile{"/r/home/project/a.pem"}).access("a.pem") ==
        "r");
  CHECK(Example().with(R"({"files":{"hide":["**/*.pem"]}})").allow(WriteFile{"/r/home/project/d"}).access("d/a.pem") ==
        "-");
}

TEST_CASE("read never takes writing away, and protect never reveals") {
  CHECK(Example().allow(ReadFile{"/r/home/project/src"}).access("src/a.c") == "rw");
  CHECK(Example().deny(WriteFile{"/r/home/.ssh/id_rsa"}).access("~/.ssh/id_rsa") == "-");
}

TEST_CASE("no grant opens a locked path") {
  Example example;
  example.inputs.rules.push_back(lock(Effect::Hide, "/r/state", "state"));
  example.inputs.rules.push_back(lock(Effect::Protect, "/r/bin", "programs"));
  example.allow(WriteFile{"/r/state/sessions"}).allow(WriteFile{"/r/bin/x"}).allow(WriteFile{"/r/other"});
  CHECK(example.access("/r/state/sessions/s") == "-");
  CHECK(example.access("/r/bin/x") == "r");
  CHECK(example.access("/r/other") == "rw");
  CHECK(judge_file(example.policy(), "/r/bin/x", Use::Write, Via::Command, FileType::File).remedy == std::nullopt);
}

TEST_CASE("an untrusted project file only narrows") {
  Example example;
  example.names = {"strict"};
  example.untrusted = R"({"extends":["default"],"files":{"hide":["x"]},"network":{"allow":["a.test"]},"sockets":["/s"],
    "env":{"pass":["MY_TOKEN"],"set":{"A":"b"}},"tools":{"allow":["mcp__x"],"ask":["WebSearch"],"deny":["Skill"]}})";
  const Policy policy = example.policy();
  CHECK(example.access("x") == "-");
  CHECK(example.access("~/notes") == "-");
  CHECK_FALSE(judge_host(policy, {"a.test", 443}).allowed());
  CHECK_FALSE(judge_socket(policy, "/s").allowed());
  CHECK_FALSE(judge_variable(policy, "MY_TOKEN").allowed());
  CHECK_FALSE(policy.env_set.contains("A"));
  CHECK(judge_tool(policy, "mcp__x").decision == Decision::Ask);
  CHECK(judge_tool(policy, "WebSearch").decision == Decision::Deny);
  CHECK(judge_tool(policy, "Skill").decision == Decision::Deny);
}

TEST_CASE("a rule that opens something follows no symlink that the agent can change") {
  Example example;
  example.symlinks = {{"/r/home/project/out", "/r/home/.ssh"}, {"/r/home/data", "/disk/data"}};
  example.with(R"({"files":{"write":["out","~/data"]}})");
  CHECK(example.access("~/.ssh/id_rsa") == "-");
  CHECK(example.access("/disk/data/f") == "rw");
  CHECK(contains(join(example.policy().notes, "\n"), "could redirect the symlink ~/project/out"));
}

TEST_CASE("a hidden path is hidden where its symlink leads") {
  Example example;
  example.symlinks = {{"/r/home/.ssh", "/r/home/project/dotfiles/ssh"}};
  CHECK(example.access("dotfiles/ssh/id_rsa") == "-");
  CHECK(example.access("dotfiles/vimrc") == "rw");
}

TEST_CASE("wildcards in the project's own path are plain characters") {
  Example example;
  example.inputs.project = "/r/home/a*[b]?";
  example.with(R"({"files":{"hide":["secret"]}})");
  CHECK(example.access("secret") == "-");
  CHECK(example.access("/r/home/axx[b]y/secret") == "layer");
}

TEST_CASE("where the file system ignores case, so does the policy") {
  Example example;
  CHECK(example.access(".GIT/Hooks/x") == "rw");
  example.inputs.fold_case = true;
  CHECK(example.access(".GIT/Hooks/x") == "r");
  CHECK(example.access(".git/hoo\u212a\u017f/x") == "r");
  CHECK(example.access("~/.SSH/id") == "-");
}

TEST_CASE("file tools cannot use the places that the sandbox has its own copy of") {
  for (const char* path : {"/proc/self/environ", "/dev/sda", "/tmp/file"})
    CHECK(Example().access(path, Via::Tool) == "-");
  CHECK(Example().allow(ReadFile{"/tmp/file"}).access("/tmp/file", Via::Tool) == "r");
  CHECK(Example().allow(ReadFile{"/proc/self"}).access("/proc/self/environ", Via::Tool) == "-");
}

TEST_CASE("secret-looking variables are dropped unless passed") {
  const Policy policy =
      Example().with(R"({"env":{"pass":["MY_TOKEN","DB_URL"]}})").deny(PassVariable{"EDITOR"}).policy();
  for (const char* name : {"ANTHROPIC_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "SSH_AUTH_SOCK",
                           "CLAUDE_CODE_MESSAGING_SOCKET", "npm_config__authToken", "EDITOR"}) {
    CHECK_MESSAGE(!judge_variable(policy, name).allowed(), name);
  }
  for (const char* name :
       {"PATH", "PWD", "OLDPWD", "TOKENIZERS_PARALLELISM", "GIT_AUTHOR_NAME", "GIT_CONFIG_KEY_0", "MY_TOKEN"}) {
    CHECK_MESSAGE(judge_variable(policy, name).allowed(), name);
  }
  CHECK_FALSE(judge_variable(policy, "DATABASE_URL", ValueKind::Credential).allowed());
  CHECK(judge_variable(policy, "DB_URL", ValueKind::Credential).allowed());
}

TEST_CASE("host rules go by name, port and order") {
  Example example;
  example.with(
      R"({"network":{"allow":["A.Test.","*.wild.test","db.test:5432","https://bücher.test/x?y"],"deny":["bad.wild.test"]}})");
  const auto allows = [&](const char* text) {
    return judge_host(example.policy(), parse_endpoint(text).value()).allowed();
  };
  for (const char* text :
       {"http://a.test/", "https://A.TEST./p", "x.y.wild.test", "db.test:5432", "xn--bcher-kva.test"})
    CHECK_MESSAGE(allows(text), text);
  for (const char* text : {"a.test:22", "aa.test", "wild.test", "bad.wild.test", "db.test", "https://a.test@evil.test/",
                           "https://evil.test#@a.test"}) {
    CHECK_MESSAGE(!allows(text), text);
  }
  for (const char* text : {"https://evil.test\\@a.test/", "http://0x7f.1/", "http://2130706433/", "http://a%2etest/",
                           "http://010.0.0.1/", "a.test:0"}) {
    CHECK_MESSAGE(!parse_endpoint(text), text);
  }
  example.allow(Connect{"*"});
  CHECK(allows("other.test:22"));
  CHECK_FALSE(allows("bad.wild.test"));
  example.deny(Connect{"*"});
  CHECK_FALSE(allows("a.test"));
}

}  // namespace cordon::test
