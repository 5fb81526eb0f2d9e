#include <rapidcheck.h>

#include "sandbox/seatbelt/plan.hpp"
#include "support/random_policy.hpp"
#include "unit/example.hpp"
#include "unit/sbpl.hpp"

namespace cordon::test {
namespace {

constexpr const char* kTemp = "/private/tmp/cordon-x";

/// A Mac: /tmp, /var and /etc are links into /private, and case does not count.
Example mac(const std::string& root = "/r") {
  Example example;
  example.symlinks = {{"/tmp", "/private/tmp"}, {"/var", "/private/var"}, {"/etc", "/private/etc"}};
  example.inputs = {root + "/home/project", root + "/home", {}, {}, backend_rules(kSeatbeltBackend, kTemp), true, {}};
  example.inputs.rules.push_back(lock(Effect::Hide, root + "/home/.local/state/cordon", "state"));
  example.inputs.layer_obstacle = [](const std::string&) { return "macOS has no overlays"; };
  return example;
}

SeatbeltPlan profile_of(const Policy& policy, const Survey& survey = {}) {
  return plan_seatbelt(policy, survey, {kTemp, "abc", 7, {3000}});
}

Sbpl evaluate(const Policy& policy, const Survey& survey = {}) {
  const SeatbeltPlan profile = profile_of(policy, survey);
  return Sbpl(profile.text, profile.parameters);
}

}  // namespace

TEST_CASE("the evaluator follows Seatbelt's precedence") {
  CHECK_FALSE(Sbpl(R"((deny default)(allow file-read* (subpath "/a"))(deny file-read* (subpath "/a/b")))")
                  .allows("file-read-data", "/a/b"));
  CHECK(Sbpl(R"((deny default)(deny file-read* (subpath "/a/b"))(allow file-read* (subpath "/a")))")
            .allows("file-read-data", "/a/b"));
  CHECK(Sbpl(R"((deny default)(allow file-read-data (subpath "/a"))(deny file-read* (subpath "/a")))")
            .allows("file-read-data", "/a"));
  CHECK_FALSE(Sbpl(R"((deny default)(allow file-read* (subpath "/a")))").allows("file-read-data", "/ab"));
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
    const Policy policy = example.policy();
    // Seatbelt guards names whether they exist or not, so both cases have to agree.
    Survey survey;
    if (*rc::gen::arbitrary<bool>()) {
      for (const auto& path : tree_directories()) survey.files[join_path(root, path)] = FileType::Directory;
      for (const auto& path : tree_files()) survey.files[join_path(root, path)] = FileType::File;
    }
    const SeatbeltPlan profile = profile_of(policy, survey);
    const Sbpl sbpl =
        *rc::gen::arbitrary<bool>() ? Sbpl(profile.text, profile.parameters) : Sbpl(standalone_text(profile));
    RC_LOG() << random.text();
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
