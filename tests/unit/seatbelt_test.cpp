#include <rapidcheck.h>

#include "mac/sbpl.hpp"
#include "mac/vocabulary.hpp"
#include "sandbox/seatbelt/plan.hpp"
#include "supervisor/system_log.hpp"
#include "support/random_policy.hpp"
#include "unit/example.hpp"

namespace cordon::test {
namespace {

constexpr const char* kTemp = "/private/tmp/cordon-x";

/// A Mac: /tmp, /var and /etc are links into /private, and case does not count.
Example mac(const std::string& root = "/r") {
  Example example;
  example.symlinks = {{"/tmp", "/private/tmp"}, {"/var", "/private/var"}, {"/etc", "/private/etc"}};
  example.inputs = {root + "/home/project", root + "/home", {}, {}, backend_rules(kSeatbeltBackend, kTemp), true, {}};
  example.inputs.rules.push_back(lock(Effect::Hide, root + "/home/.local/state/cordon", "state"));
  example.inputs.guards_new_names = example.inputs.shares_loopback = true;
  example.inputs.layer_obstacle = [](const std::string&) { return "macOS has no overlays"; };
  return example;
}

SeatbeltPlan profile_of(const Policy& policy, const Survey& survey = {}) {
  return plan_seatbelt(policy, survey, {kTemp, "abc", 7, {3000}});
}

SbplParameters with_terminal(const SeatbeltPlan& profile) {
  SbplParameters parameters = profile.parameters;
  parameters.emplace_back("TERMINAL", "/dev/ttys001");
  return parameters;
}

Sbpl evaluate(const Policy& policy, const Survey& survey = {}) {
  const SeatbeltPlan profile = profile_of(policy, survey);
  return Sbpl(profile.text, with_terminal(profile));
}

using Others = SeatbeltPlan::Loopback::Others;

}  // namespace

TEST_CASE("the evaluator follows Seatbelt's precedence") {
  CHECK_FALSE(Sbpl(R"((deny default)(allow file-read* (subpath "/a"))(deny file-read* (subpath "/a/b")))")
                  .allows("file-read-data", "/a/b"));
  CHECK(Sbpl(R"((deny default)(deny file-read* (subpath "/a/b"))(allow file-read* (subpath "/a")))")
            .allows("file-read-data", "/a/b"));
  CHECK(Sbpl(R"((deny default)(allow file-read-data (subpath "/a"))(deny file-read* (subpath "/a")))")
            .allows("file-read-data", "/a"));
  CHECK_FALSE(Sbpl(R"((deny default)(allow file-read* (subpath "/a")))").allows("file-read-data", "/ab"));
  CHECK(Sbpl(R"((allow signal (target self))(deny signal))").allows("signal", "self"));
  CHECK_FALSE(Sbpl(R"((deny signal (target self))(allow signal))").allows("signal", "self"));
  CHECK(Sbpl("(deny default)(deny file*)").allows("file-clone", "/a"));
  CHECK_FALSE(Sbpl("(deny default)(deny file-clone)").allows("file-clone", "/a"));
  CHECK(Sbpl("(deny default)").allows("process-info-pidinfo", "others"));
  CHECK_FALSE(Sbpl("(deny process-info*)").allows("process-info-pidinfo", "others"));
}

TEST_CASE("the evaluator refuses what Seatbelt is not known to take") {
  for (const char* profile :
       {"(allow file-reed*)", "(deny file-graft)", R"((allow file-read* (sub-path "/a")))",
        R"((allow file-read* (subpath "/a/")))", R"((allow file-read* (subpath (param "NONE"))))",
        R"((allow network-outbound (remote ip "127.0.0.1:80")))", R"((allow network-outbound (remote ip "*:0")))",
        R"-((allow file-read* (regex "(?:a)")))-", "(import \"bsd.sb\")"})
    CHECK_MESSAGE(complaint([&] { Sbpl{profile}; }) != "(accepted)", profile);
}

TEST_CASE("Seatbelt knows every name in the profile of each add-on") {
  for (const auto& name : shipped_profile_names()) {
    Example example = mac();
    example.inputs.caches = "/r/caches";
    example.names.push_back(name);
    CHECK_MESSAGE(complaint([&] { CHECK(evaluate(example.policy()).tags_every_denial()); }) == "(accepted)", name);
  }
}

TEST_CASE("each operation that deny default leaves open has been judged") {
  const Policy policy = mac().policy();
  const Sbpl sbpl = evaluate(policy);
  std::set<std::string> left_open;
  for (const auto& line : split(profile_of(policy).text, '\n')) {
    if (!line.starts_with("; open: ")) continue;
    for (const auto& name : split(line.substr(8), ' ')) left_open.insert(name);
  }
  CHECK(open_operations().size() == 55);
  for (const auto& name : open_operations())
    CHECK_MESSAGE(sbpl.decide(name, "anything").by_rule != (left_open.erase(name) > 0), name);
  CHECK(left_open.empty());
}

TEST_CASE("Seatbelt clones files, and directories only from the caches") {
  Example example = mac();
  example.inputs.caches = "/r/caches";
  const Sbpl sbpl = evaluate(example.policy());
  CHECK_FALSE(sbpl.allows("file-clone", "/r/home/.config", {"DIRECTORY"}));
  CHECK_FALSE(sbpl.allows("file-clone", "/r/home/project", {"DIRECTORY"}));
  CHECK(sbpl.allows("file-clone", "/r/home/notes"));
  CHECK(sbpl.allows("file-clone", "/r/caches/bun/left-pad", {"DIRECTORY"}));
  CHECK_FALSE(sbpl.allows("file-write-acl", "/r/home/project/file"));
}

TEST_CASE("secrets are hidden in their places on a Mac, and toolchains are not") {
  const Sbpl sbpl = evaluate(mac().policy());
  const auto reads = [&](const std::string& name) { return sbpl.allows("file-read-data", "/r/home/" + name); };
  const std::string support = "Library/Application Support/";
  for (const std::string name : {"sops/age/keys.txt", "Slack/Cookies", "Claude/config.json", "pypoetry/auth.toml",
                                 "com.vercel.cli/auth.json", "Chromium/Default/Cookies", "A Program Of Tomorrow/token"})
    CHECK_MESSAGE(!reads(support + name), name);
  for (const char* name :
       {".zsh_sessions/a.history", "Library/HTTPStorages/a", "Library/Preferences/netlify/config.json"})
    CHECK_MESSAGE(!reads(name), name);
  for (const std::string name : {"fnm/node-versions/a", "pypoetry/venv/bin/poetry", "pip/pip.conf", "go/env"})
    CHECK_MESSAGE(reads(support + name), name);
}

TEST_CASE("Seatbelt allows what ordinary tools need") {
  Example example = mac();
  example.names = {"strict", "browser"};
  const Sbpl sbpl = evaluate(example.policy());
  for (const auto& [operation, subject] :
       SbplParameters{{"sysctl-read", "kern.sysv.semmns"},
                      {"sysctl-read", "sysctl.oidfmt.hw.ncpu"},
                      {"system-sched", "self"},
                      {"signal", "self"},
                      {"process-info-pidinfo", "self"},
                      {"ipc-sysv-sem", ""},
                      {"ipc-sysv-shm", ""},
                      {"mach-lookup", "com.apple.SystemConfiguration.configd"},
                      {"mach-register", "org.chromium.Chromium.MachPortRendezvousServer.1"},
                      {"file-read-data", "/r/home"},
                      {"file-read-data", kTemp}}) {
    const std::string attempt = operation + " " + subject;
    CHECK_MESSAGE(sbpl.allows(operation, subject), attempt);
  }
  CHECK_FALSE(sbpl.allows("file-read-data", "/r/home/notes"));
  CHECK_FALSE(sbpl.allows("mach-register", "com.apple.fonts"));
  CHECK_FALSE(sbpl.allows("mach-lookup", "com.apple.sysmond"));
  example.names.emplace_back("process-control");
  CHECK(evaluate(example.policy()).allows("mach-lookup", "com.apple.sysmond"));
}

TEST_CASE("the default Seatbelt profile stays small") {
  const SeatbeltPlan plan = profile_of(mac().policy());
  std::string text = plan.text;
  CHECK(replace_all(text, "(regex ", "") <= 15);
  CHECK(replace_all(text, "\n(", "") <= 80);
}

TEST_CASE("the plan says which loopback ports a call may open") {
  Example example = mac();
  Survey survey;
  survey.closed_ports = {7000};
  survey.gateway_port = 9;
  const auto loopback = [&] { return profile_of(example.policy(), survey).loopback; };
  CHECK(loopback().others == Others::IfUnused);
  example.allow(Connect{"localhost:5432"}).allow(Connect{"localhost:7000"}).deny(Connect{"localhost:3000"});
  CHECK(loopback().open == std::vector<uint16_t>{9, 5432});
  CHECK(loopback().closed == std::vector<uint16_t>{3000, 7000});
  example.allow(Connect{"localhost:*"});
  CHECK(loopback().others == Others::Open);
  example.deny(Connect{"localhost:*"});
  CHECK(loopback().others == Others::Closed);
  example.grants.clear();
  example.names = {"strict"};
  CHECK(loopback().others == Others::Closed);

  const Sbpl sbpl("(define tag \"t\")(deny default)" + loopback_rules({5432}));
  CHECK(sbpl.allows("network-outbound", "localhost:5433"));
  CHECK_FALSE(sbpl.allows("network-outbound", "localhost:5433", {"udp"}));
  CHECK_FALSE(sbpl.allows("network-outbound", "*:5433"));
  CHECK_FALSE(sbpl.allows("network-outbound", "localhost:5432"));
  CHECK_FALSE(sbpl.allows("network-outbound", "localhost:5432", {"ip6"}));
}

TEST_CASE("a denial is read from the system log's line") {
  const auto denial = parse_denial(
      R"-({"eventMessage":"2 duplicate reports for Sandbox: a (b)(12) deny(1) file-read-data /x y\ncordon call 7 of abc"})-");
  REQUIRE(denial);
  CHECK(Strings{denial->program, denial->operation, denial->subject} == Strings{"a (b)", "file-read-data", "/x y"});
  CHECK(denial->call == 7);
  for (const char* line : {R"(Filtering the log data using "cordon call 7 of abc")", "{}", "[1]",
                           R"-({"eventMessage":"Sandbox: a(1) deny(1) \ncordon call"})-",
                           R"-({"eventMessage":"\ncordon call 1 of a Sandbox: a(1) deny(1) x"})-"})
    CHECK_MESSAGE(!parse_denial(line), line);
}

TEST_CASE("Seatbelt opens no loopback port that the ceiling refuses") {
  const auto under = [](const char* ceiling) {
    return profile_of(mac().allow(Connect{"localhost:*"}).under(ceiling).policy()).loopback;
  };
  CHECK(under("{}").others == Others::Open);
  CHECK(under(R"({"network":{"deny":["localhost:5432"]}})").closed == std::vector<uint16_t>{5432});
  CHECK(under(R"({"network":{"deny":["localhost"]}})").others == Others::Closed);
  CHECK(under(R"({"network":{"allow":["localhost:5432"]}})").others == Others::IfUnused);
  CHECK(under(R"({"network":{"allow":["localhost:5432"]}})").open == std::vector<uint16_t>{3000, 5432});
}

TEST_CASE("Seatbelt leaves a loopback port with rules for requests to the gateway") {
  const auto with_rule_for = [](const std::string& host) {
    const std::string rules = R"({"network":{"requests":[{"methods":["GET"],"hosts":[")" + host + R"("]}]}})";
    return profile_of(mac().with(rules).allow(Connect{"localhost:9200"}).policy()).loopback;
  };
  CHECK(with_rule_for("a.test").open == std::vector<uint16_t>{3000, 9200});
  CHECK(with_rule_for("localhost:9200").open == std::vector<uint16_t>{3000});
  CHECK(with_rule_for("localhost:9200").closed == std::vector<uint16_t>{9200});
  CHECK(with_rule_for("localhost").open.empty());
  CHECK(with_rule_for("localhost").others == Others::Closed);
}

TEST_CASE("the Seatbelt profile agrees with why on random policies") {
  CHECK(rc::check([] {
    const std::string root = *rc::gen::element<std::string>("/r", "/Users/a \"b\" (c)\\", "/private/tmp/x[1]+.$^",
                                                            "/é/\") (allow default) (\"");
    const RandomPolicy random = random_policy(root);
    Example example = mac(root);
    example.with(to_text(random.profile));
    for (const auto& grant : random.grants)
      example.grant(parse_word<Decision>(grant[0]).value(),
                    make_access(parse_word<AccessKind>(grant[1]).value(), grant[2]));
    if (*rc::gen::arbitrary<bool>()) example.under(to_text(random_ceiling(root)));
    const Policy policy = example.policy();
    // Seatbelt guards names whether they exist or not, so both cases have to agree.
    Survey survey;
    if (*rc::gen::arbitrary<bool>()) {
      for (const auto& path : tree_directories()) survey.files[join_path(root, path)] = FileType::Directory;
      for (const auto& path : tree_files()) survey.files[join_path(root, path)] = FileType::File;
    }
    const SeatbeltPlan profile = profile_of(policy, survey);
    const Sbpl sbpl =
        *rc::gen::arbitrary<bool>() ? Sbpl(profile.text, with_terminal(profile)) : Sbpl(standalone_text(profile));
    RC_LOG() << example.text();
    RC_ASSERT(!contains(profile.text, "project/"));
    for (const auto& file : tree_files()) {
      const std::string path = join_path(root, file);
      for (const std::string operation : {"file-read-data", "file-write-data", "file-write-create", "file-link"}) {
        const bool why = judge_file(policy, path, operation == "file-read-data" ? Use::Read : Use::Write, Via::Command,
                                    FileType::File)
                             .allowed();
        if (sbpl.allows(operation, path) != why) RC_FAIL(fmt::format("{} {}: why says {}", operation, path, why));
      }
    }
  }));
}

TEST_CASE("Seatbelt refuses protected names that do not exist yet, in any case") {
  const Sbpl sbpl = evaluate(mac().policy());
  for (const char* name :
       {".mcp.json", ".MCP.Json", ".Claude/settings.json", "a/b/.CLAUDE/Skills/x", "a\nb/.claude/skills", ".envrc"}) {
    CHECK_MESSAGE(!sbpl.allows("file-write-create", join_path("/r/home/project", name)), name);
  }
  for (const char* name : {"xmcp.json", ".mcpxjson", ".envrc.example", "new/.git/config", ".git/hooks/update.sample"}) {
    CHECK_MESSAGE(sbpl.allows("file-write-create", join_path("/r/home/project", name)), name);
  }
}

TEST_CASE("Seatbelt pins the ancestors of guarded files, and the project itself") {
  Survey survey;
  for (const char* path : {"/r/home/project", "/r/home/project/lib/.git/hooks"})
    survey.files[path] = FileType::Directory;
  const Sbpl sbpl = evaluate(mac().policy(), survey);
  for (const char* name : {"", "/lib", "/lib/.git", "/lib/.git/hooks"})
    CHECK_FALSE(sbpl.allows("file-write-unlink", std::string("/r/home/project") + name));
  CHECK(sbpl.allows("file-write-unlink", "/r/home/project/lib/file"));
  CHECK(sbpl.allows("file-write-create", "/r/home/project/lib/.git/index"));
  CHECK_FALSE(sbpl.allows("file-write-create", "/r/home/project/lib/.git/hooks/pre-commit"));
}

TEST_CASE("Seatbelt's rules name resolved paths, and keep other sessions' temp files apart") {
  const Sbpl sbpl = evaluate(mac().policy());
  CHECK(sbpl.allows("file-write-create", "/private/tmp/note"));
  CHECK(sbpl.allows("file-write-create", "/private/tmp/cordon-x/tmp/note"));
  CHECK_FALSE(sbpl.allows("file-write-data", "/private/tmp/cordon-x/bin/kill"));
  for (const char* path :
       {"/private/tmp/cordon-y/tmp/note", "/private/tmp/claude-501/x", "/private/etc/shadow",
        "/System/Volumes/Data/r/home/.ssh/id", "/r/home/Library/Keychains/login", "/dev/disk0", "/dev/ttys002"}) {
    CHECK_MESSAGE(!sbpl.allows("file-read-data", path), path);
  }
  CHECK(sbpl.allows("file-ioctl", "/dev/ttys001"));
  CHECK(sbpl.allows("file-write-data", "/dev/null"));
  CHECK(sbpl.allows("file-read-data", "/"));
}

TEST_CASE("Seatbelt closes the known ways out") {
  Example example = mac();
  example.allow(UseSocket{"/r/db.sock"}).allow(UseSocket{"/r/home/.local/state/cordon/control.sock"});
  Survey survey;
  for (const Grant& grant : example.grants) survey.files[target_of(grant.access)] = FileType::Other;
  const Sbpl sbpl = evaluate(example.policy(), survey);
  CHECK(sbpl.tags_every_denial());
  for (const auto& [operation, subject] : std::vector<std::pair<std::string, std::string>>{
           {"lsopen", ""},
           {"appleevent-send", ""},
           {"job-creation", ""},
           {"mach-lookup", "com.apple.SecurityServer"},
           {"mach-lookup", "com.apple.coreservices.launchservicesd"},
           {"mach-lookup", "cordon.nobody"},
           {"sysctl-read", "kern.procargs2"},
           {"process-info-pidinfo", "others"},
           {"signal", "others"},
           {"system-fcntl", "80"},
           {"network-outbound", "localhost:5432"},
           {"network-outbound", "example.test:443"},
           {"network-outbound", "/private/var/run/mDNSResponder"},
           {"network-outbound", "/private/tmp/com.apple.launchd.x/Listeners"},
           {"network-outbound", "/r/home/.local/state/cordon/control.sock"}}) {
    const std::string attempt = operation + " " + subject;
    CHECK_MESSAGE(!sbpl.allows(operation, subject), attempt);
  }
  CHECK(sbpl.allows("signal", "same-sandbox"));
  CHECK(sbpl.allows("mach-lookup", "cordon.abc.7"));
  for (const char* address : {"localhost:3000", "/r/home/project/dev.sock", "/r/db.sock"})
    CHECK(sbpl.allows("network-outbound", address));
}

}  // namespace cordon::test
