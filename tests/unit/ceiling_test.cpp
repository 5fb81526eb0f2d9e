#include "policy/excess.hpp"
#include "policy/objections.hpp"
#include "supervisor/tool_verdicts.hpp"
#include "unit/example.hpp"

namespace cordon::test {
namespace {

bool allows(Example example, const Access& access) { return judge(example.policy(), access, FileType::File).allowed(); }

/// The access is allowed without the ceiling, and refused under it by a verdict that names it and offers no grant.
void check_held_back(const Example& open, const std::string& ceiling, const Access& access) {
  INFO(ceiling, " on ", describe(access, "/r/home"));
  CHECK(allows(open, access));
  const Verdict verdict = judge(Example(open).under(ceiling).policy(), access, FileType::File);
  CHECK_FALSE(verdict.allowed());
  CHECK(verdict.rule.text.starts_with("the ceiling /etc/c0.json: "));
  CHECK(verdict.remedy == std::nullopt);
}

void check_grant_held_back(const std::string& ceiling, const Access& access) {
  check_held_back(Example().allow(access), ceiling, access);
}

Strings excess_under(Example example, const std::string& ceiling) {
  const Policy wanted = example.policy();
  Strings found;
  for (const Excess& each : find_excess(wanted, example.under(ceiling).policy())) found.push_back(each.what);
  return found;
}

}  // namespace

TEST_CASE("a ceiling grants nothing, and an empty one takes nothing") {
  const char* const generous = R"({"files":{"write":["/d"],"read":["~/.ssh"]},"network":{"allow":["*"]},
    "sockets":["/s"],"env":{"pass":["MY_TOKEN"],"set":{"A":"b"}},"system":{"gpu":true},"secrets":{"GH_TOKEN":{"enabled":true}}})";
  for (const Access& access : std::vector<Access>{WriteFile{"/d/f"}, ReadFile{"/r/home/.ssh/id"}, Connect{"a.test"},
                                                  UseSocket{"/s"}, PassVariable{"MY_TOKEN"}, UseSecret{"GH_TOKEN"}}) {
    CHECK_FALSE(allows(Example().under(generous), access));
    CHECK(judge(Example().under(generous).policy(), access, FileType::File).remedy == access);
    CHECK(allows(Example().allow(access).under(generous), access));
    CHECK(allows(Example().allow(access).under("{}"), access));
  }
  CHECK(Example().under(generous).policy().features.empty());
  CHECK_FALSE(Example().under(generous).policy().env_set.contains("A"));
}

TEST_CASE("no grant exceeds the ceiling, however specific") {
  check_grant_held_back(R"({"files":{"hide":["~/vault"]}})", ReadFile{"/r/home/vault/deep/key"});
  check_grant_held_back(R"({"files":{"hide":["**/*.pem"]}})", ReadFile{"/r/home/project/a/k.pem"});
  check_grant_held_back(R"({"files":{"protect":["deploy"]}})", WriteFile{"/r/home/project/deploy/run"});
  check_grant_held_back(R"({"files":{"read":[]}})", ReadFile{"/r/home/.ssh/id"});
  check_grant_held_back(R"({"files":{"write":["/d/ok"]}})", WriteFile{"/d/other"});
  check_grant_held_back(R"({"files":{"write":[]}})", WriteFile{"/r/home/project/.git/hooks/x"});
  check_grant_held_back(R"({"network":{"deny":["*.bad.test"]}})", Connect{"x.bad.test:8443"});
  check_grant_held_back(R"({"network":{"allow":["a.test"]}})", Connect{"a.test:22"});
  check_grant_held_back(R"({"network":{"allow":["*"]}})", Connect{"localhost:5432"});
  check_grant_held_back(R"({"sockets":[]})", UseSocket{"/run/docker.sock"});
  check_grant_held_back(R"({"files":{"hide":["/run/docker.sock"]}})", UseSocket{"/run/docker.sock"});
  check_grant_held_back(R"({"env":{"drop":["AWS_*"]}})", PassVariable{"AWS_REGION"});
  check_grant_held_back(R"({"env":{"pass":[]}})", PassVariable{"MY_TOKEN"});
  check_grant_held_back(R"({"tools":{"deny":["mcp__*"],"allow":["mcp__ok__*"]}})", UseTool{"mcp__x__y"});
  check_grant_held_back(R"({"tools":{"ask":["WebSearch"]}})", UseTool{"WebSearch"});
  check_grant_held_back(R"({"ceiling":{"secrets":["ssh"]}})", UseSecret{"GH_TOKEN"});
  check_grant_held_back(R"({"secrets":{"GH_TOKEN":{"enabled":false}}})", UseSecret{"GH_TOKEN"});
  check_grant_held_back(R"({"system":{"ssh_agent":false}})", UseSecret{"ssh"});
  for (const Access& access : std::vector<Access>{WriteFile{"/d"}, ReadFile{"/r/home/.aws"}, Connect{"a.test"},
                                                  UseSocket{"/s"}, PassVariable{"MY_TOKEN"}, UseSecret{"GH_TOKEN"}})
    check_grant_held_back(R"({"extends":["default"]})", access);
}

TEST_CASE("what the ceiling lists inside a refused place can be granted") {
  Example example;
  example.allow(WriteFile{"/d"}).allow(WriteFile{"/r/home"}).allow(ReadFile{"/r/home/.aws"});
  example.under(R"({"files":{"write":["/d/ok"],"hide":["~/.aws"],"read":["~/.aws/config"]}})");
  CHECK(example.access("/d/ok/f") == "rw");
  CHECK(example.access("/d/f") == "r");
  CHECK(example.access("~/.aws/config") == "r");
  CHECK(example.access("~/.aws/credentials") == "-");
  CHECK(example.access("~/.cache/f") == "layer");
  CHECK(example.access("src/f") == "rw");
  CHECK(example.access("/tmp/f") == "rw");
}

TEST_CASE("the ceiling's files intersect") {
  Example example;
  example.allow(Connect{"*"}).under(R"({"network":{"allow":["a.test","b.test"]}})");
  example.under(R"({"network":{"allow":["b.test","c.test"]}})").under(R"({"files":{"hide":["x"]}})");
  CHECK(allows(example, Connect{"b.test"}));
  CHECK_FALSE(allows(example, Connect{"a.test"}));
  CHECK_FALSE(allows(example, Connect{"c.test"}));
  CHECK(example.access("x") == "-");
}

TEST_CASE("neither the choice of project, an added directory nor a variable gets round the ceiling") {
  Example inside;
  inside.inputs.project = "/r/home/vault/sub";
  check_held_back(inside, R"({"files":{"protect":["~/vault"]}})", WriteFile{"/r/home/vault/sub/f"});
  Example in_home;
  in_home.inputs.project = "/r/home";
  CHECK(in_home.access("~/notes") == "rw");
  CHECK(Example(in_home).under(R"({"files":{"write":["~/work"]}})").access("~/notes") == "layer");
  CHECK(in_home.under(R"({"files":{"write":["~/work"]}})").access("~/work/f") == "rw");
  Example added;
  added.inputs.other_roots = {"/srv/data", "/srv/ok/lib"};
  check_held_back(added, R"({"files":{"write":["/srv/ok"]}})", WriteFile{"/srv/data/f"});
  CHECK(added.under(R"({"files":{"write":["/srv/ok"]}})").access("/srv/ok/lib/f") == "rw");
  added.inputs.git_directories = {"/srv/repo/.git"};
  CHECK(added.access("/srv/repo/.git/index") == "r");
  Example chosen;
  chosen.inputs.other_roots = {"/r/home/.aws/sso"};
  chosen.inputs.search_path = {"/r/home/.ssh/keys"};
  chosen.inputs.moves = {{"/r/home/.rustup", "/r/home/.azure"}};
  for (const char* file : {"/r/home/.aws/sso/f", "/r/home/.ssh/keys/f", "/r/home/.azure/f"})
    check_held_back(chosen, R"({"files":{"read":[]}})", ReadFile{file});
  check_held_back(chosen, R"({"extends":["default"]})", ReadFile{"/r/home/.azure/f"});
  Example moved;
  moved.account_home = "/real";
  check_held_back(moved, R"({"files":{"hide":["~/vault"]}})", ReadFile{"/real/vault/key"});
  check_held_back(moved, R"({"files":{"read":[]}})", ReadFile{"/real/.ssh/id"});
}

TEST_CASE("a ceiling that allows only held writes makes the project a layer, and one with no home leaves caches") {
  CHECK(Example().under(R"({"files":{"project":"layer"}})").access("src/f") == "layer");
  CHECK(Example().allow(WriteFile{"/r/home/project/src"}).under(R"({"files":{"project":"layer"}})").access("src/f") ==
        "layer");
  CHECK(Example().under(R"({"files":{"project":"read"}})").access("src/f") == "r");
  Example example;
  example.inputs.caches = "/r/home/.caches";
  example.under(R"({"files":{"home":"empty"}})");
  CHECK(example.access("~/notes") == "-");
  CHECK(example.access("~/.caches/npm") == "rw");
}

TEST_CASE("a profile cannot show a copy of a file that the ceiling hides") {
  Example example;
  example.inputs.inspect = [](const std::string& path, const std::string&) { return Inspection{path, true}; };
  example.with(R"({"files":{"redact":["~/vault/rc"]}})");
  CHECK(example.policy().redacted.contains("/r/home/vault/rc"));
  const Policy policy = example.under(R"({"files":{"hide":["~/vault"]}})").policy();
  CHECK_FALSE(policy.redacted.contains("/r/home/vault/rc"));
  CHECK(policy.redacted.contains("/r/home/.npmrc"));
}

TEST_CASE("the ceiling judges a name's address, and an unlisted fetch") {
  const auto reaches = [](const char* ceiling, const char* address) {
    return judge_address(Example().allow(Connect{"db.corp.test"}).under(ceiling).policy(), {"db.corp.test", 443},
                         {address})
        .allowed();
  };
  CHECK(reaches(R"({"network":{"allow":["*.corp.test"]}})", "10.0.0.7"));
  CHECK(reaches(R"({"network":{"deny":["10.0.0.8"]}})", "10.0.0.7"));
  CHECK_FALSE(reaches(R"({"network":{"deny":["10.0.0.7"]}})", "10.0.0.7"));
  CHECK_FALSE(reaches(R"({"network":{"allow":["*"]}})", "10.0.0.7"));
  const auto fetches = [](const char* ceiling) {
    return leaves_fetch_to_agent(Example().under(ceiling).policy(), {"docs.example.org", 443});
  };
  CHECK(fetches(R"({"network":{"deny":["other.example.org"]}})"));
  CHECK(fetches(R"({"network":{"allow":["a.test"],"unlisted_fetch":true}})"));
  CHECK_FALSE(fetches(R"({"network":{"allow":["a.test"]}})"));
  CHECK_FALSE(fetches(R"({"network":{"unlisted_fetch":false}})"));
  CHECK_FALSE(fetches(R"({"network":{"deny":["*.example.org"]}})"));
}

TEST_CASE("a listed secret keeps the source and hosts that the ceiling gives it, and a login its limit to reading") {
  const char* const ceiling =
      R"({"secrets":{"KEY":{"from":{"env":"KEY"},"hosts":["a.test","b.test"],"methods":["GET"]}}})";
  const auto with_secret = [](const std::string& rest) {
    return Example().with(R"({"secrets":{"KEY":{"enabled":true,)" + rest + "}}}");
  };
  CHECK(allows(with_secret(R"("from":{"env":"KEY"},"hosts":["a.test"],"methods":["GET"])").under(ceiling),
               UseSecret{"KEY"}));
  for (const char* rest : {R"("from":{"file":"~/.ssh/id"},"hosts":["a.test"],"methods":["GET"])",
                           R"("from":{"env":"KEY"},"hosts":["evil.test"],"methods":["GET"])",
                           R"("from":{"env":"KEY"},"hosts":["a.test"])"})
    check_held_back(with_secret(rest), ceiling, UseSecret{"KEY"});

  const auto from_vault = [](const std::string& name) {
    return Example().with(R"({"secrets":{")" + name +
                          R"(":{"enabled":true,"from":{"file":"~/vault/k"},"hosts":["a.test"]}}})");
  };
  check_held_back(from_vault("GH_TOKEN"), R"({"ceiling":{"secrets":["GH_TOKEN"]}})", UseSecret{"GH_TOKEN"});
  check_held_back(from_vault("KEY"), R"({"files":{"hide":["~/vault"]}})", UseSecret{"KEY"});
  check_grant_held_back(R"({"ceiling":{"addons":[]}})", UseSecret{"ssh"});

  const auto purpose_under = [](const char* text) {
    return Example().allow(UseSecret{"TOKEN@a.test+write"}).under(text).policy().secrets.at("TOKEN@a.test").purpose;
  };
  CHECK(purpose_under(R"({"ceiling":{"secrets":["TOKEN@a.test+write"]}})") == SecretPurpose::Any);
  CHECK(purpose_under(R"({"ceiling":{"secrets":["*@a.test"]}})") == SecretPurpose::Reading);
}

TEST_CASE("a wildcard still reaches the ceiling's own hosts, and so does a registry") {
  const char* const ceiling = R"({"network":{"allow":["git.corp.test"],"registries":false}})";
  CHECK(allowed_hosts(Example().allow(Connect{"*"}).under(ceiling).policy()) == Strings{"git.corp.test"});
  Example example;
  example.inputs.registries = {"git.corp.test", "other.test"};
  CHECK(allowed_hosts(example.under(ceiling).policy()) == Strings{"git.corp.test"});
}

TEST_CASE("under a ceiling that extends a profile, no grant lifts Cordon's question about a tool") {
  ToolCall call;
  call.tool = "Artifact";
  call.ask_reason = "it leaves the machine";
  call.can_ask = true;
  const auto decision_under = [&](const char* ceiling) {
    return judge_tool_name(Example().allow(UseTool{"Artifact"}).under(ceiling).policy(), call).verdict.decision;
  };
  CHECK(decision_under("{}") == Decision::Allow);
  CHECK(decision_under(R"({"extends":["default"]})") == Decision::Ask);
  CHECK(decision_under(R"({"extends":["default"],"tools":{"allow":["Artifact"]}})") == Decision::Allow);
}

TEST_CASE("the ceiling lowers switches and limits, and adds its taint") {
  Example example;
  example.names = {"default", "auto", "gpu", "browser", "process-control"};
  example.with(
      R"({"limits":{"memory_mb":9000,"processes":10},"env":{"set":{"AWS_PROFILE":"admin"}},"taint":{"trusted":["evil.test"]}})");
  const Policy policy =
      example
          .under(R"({"extends":["default","gpu","guarded"],"limits":{"memory_mb":100,"processes":50,"temp_mb":7},
    "env":{"drop":["AWS_*"]},"files":{"must_protect":true},"tools":{"confined_files":true}})")
          .policy();
  CHECK(policy.features == std::set{Feature::Gpu});
  CHECK(policy.limits == Limits{100, 10, 7});
  CHECK_FALSE(policy.auto_approve);
  CHECK_FALSE(policy.env_set.contains("AWS_PROFILE"));
  CHECK(policy.mach_services == Example().policy().mach_services);
  CHECK(policy.confined_files);
  CHECK_FALSE(policy.needs_guards.empty());
  CHECK(policy.taint.by.size() == 3);
  CHECK_FALSE(is_trusted(policy, {"evil.test", 443}));
}

TEST_CASE("an add-on that the ceiling does not list opens nothing, and still narrows") {
  Example example;
  example.with(R"({"extends":["docker","gpu"],"files":{"hide":["x"],"write":["/d"]}})");
  CHECK(example.access("/d/f") == "rw");
  example.under(R"({"ceiling":{"addons":["+gpu"]}})");
  CHECK(example.access("/d/f") == "r");
  CHECK(example.access("x") == "-");
  CHECK_FALSE(allows(example, UseSocket{"/var/run/docker.sock"}));
  CHECK(example.policy().features.contains(Feature::Gpu));
  CHECK(allows(example, Connect{"github.com"}));
  CHECK_FALSE(ceiling_on_addon(example.policy(), shipped_profile("offline").value()));
}

TEST_CASE("each shipped profile stays within a ceiling that extends it") {
  for (const auto& name : shipped_profile_names()) {
    Example example;
    example.inputs.documents = {"docs"};
    example.names = {"default", name};
    CHECK_MESSAGE(join(excess_under(example, fmt::format(R"({{"extends":["default","{}"]}})", name)), ", ") == "",
                  name);
  }
}

TEST_CASE("what a profile asks for beyond a ceiling is named by example") {
  Example example;
  example.with(
      R"({"files":{"write":["/d"]},"network":{"allow":["*.a.test"]},"env":{"pass":["X_*"]},"system":{"gpu":true}})");
  CHECK(excess_under(example, R"({"extends":["default"]})") ==
        Strings{"write /d", "net example.a.test", "env X_example", "gpu"});
  CHECK(excess_under(example, R"({"files":{"hide":["**/*.pem"]},"network":{"deny":["b.a.test"]}})") ==
        Strings{"read ~/project/example/example.pem", "net b.a.test"});
}

TEST_CASE("a ceiling with a mistake is refused with its place") {
  const auto says = [](const char* text) { return complaint([&] { parse_ceiling(text, "/etc/c.json"); }); };
  CHECK(says("\xEF\xBB\xBF// ours\r\n{\"ceiling\":{\"exec\":false,},}\r\n") == "(accepted)");
  CHECK(contains(says(R"({"ceiling":{"exce":false}})"),
                 R"(/etc/c.json: unknown key "ceiling.exce"; did you mean "ceiling.exec"?)"));
  CHECK(contains(says(R"({"ceiling":{"longest_grant":"soon"}})"), "ceiling.longest_grant: \"soon\" is not a duration"));
  CHECK(contains(says(R"({"ceiling":{"weakest_backend":"full"}})"), "landlock, seatbelt, linux"));
  CHECK(contains(says(R"({"extends":["mine"]})"), "only shipped profiles"));
  CHECK(contains(complaint([] { parse_profile(R"({"ceiling":{}})", "p", "p.json"); }), "unknown key"));
}

}  // namespace cordon::test
