#include <rapidcheck.h>

#include "policy/objections.hpp"
#include "support/random_policy.hpp"
#include "unit/example.hpp"

namespace cordon::test {
namespace {

Openness openness_at(const Policy& policy, const std::string& file) {
  return openness_of(Walk::to(policy, "/r/" + file, Via::Command, FileType::File).view());
}

Example random_session() {
  Example example;
  example.inputs.registries = {"x.a.test"};
  example.with(to_text(random_profile("/r")));
  for (const Grant& grant : random_grants("/r")) example.grants.push_back(grant);
  return example;
}

/// It says what `policy` allows that `most` does not, in any kind of rule. A layer keeps the real file as it is.
void assert_within(const Policy& policy, const Policy& most) {
  for (const auto& file : tree_files()) {
    const Openness given = openness_at(policy, file);
    const Openness allowed = openness_at(most, file);
    if (given > allowed && !(given == Openness::HeldWrites && allowed == Openness::Reading))
      RC_FAIL("the file " + file);
    for (const Use use : {Use::Read, Use::Write}) {
      const auto tool_may = [&](const Policy& each) {
        return judge_file(each, "/r/" + file, use, Via::Tool, FileType::File).allowed();
      };
      if (tool_may(policy) && !tool_may(most) && given != Openness::HeldWrites) RC_FAIL("a tool, on " + file);
    }
  }
  for (const Access& access : named_accesses()) {
    if (judge(policy, access, FileType::Missing).decision < judge(most, access, FileType::Missing).decision)
      RC_FAIL(describe(access, ""));
  }
  for (const WebRequest& request : {WebRequest{"GET", "/a"}, {"POST", "/a"}, {"POST", "/b"}})
    RC_ASSERT(!judge_request(policy, {"a.test", 443}, request).allowed() ||
              judge_request(most, {"a.test", 443}, request).allowed());
  RC_ASSERT(std::includes(most.features.begin(), most.features.end(), policy.features.begin(), policy.features.end()));
  for (const auto& service : policy.mach_services)
    RC_ASSERT(std::count(most.mach_services.begin(), most.mach_services.end(), service) > 0);
  for (const auto flag : {&Policy::publish_ports, &Policy::unlisted_fetch, &Policy::auto_approve})
    RC_ASSERT(!(policy.*flag) || most.*flag);
  RC_ASSERT(policy.confined_files || !most.confined_files);
  RC_ASSERT(most.limits.memory_mb == 0 ||
            (policy.limits.memory_mb != 0 && policy.limits.memory_mb <= most.limits.memory_mb));
  RC_ASSERT(std::includes(policy.taint.by.begin(), policy.taint.by.end(), most.taint.by.begin(), most.taint.by.end()));
}

}  // namespace

TEST_CASE("under random ceilings, no kind of rule allows more than the session asks for, or than a ceiling allows") {
  CHECK(rc::check([] {
    Example session = random_session();
    const Policy wanted = session.policy();
    std::vector<Policy> as_profiles;
    for (int files = *rc::gen::element(1, 1, 2); files > 0; --files) {
      // A ceiling that extends a profile means what it would mean as one, and so the compiler can be the judge.
      Json ceiling = random_profile("/r");
      Example as_profile;
      as_profile.inputs = session.inputs;
      as_profiles.push_back(as_profile.with(to_text(ceiling)).policy());
      ceiling["extends"] = {"default"};
      session.under(to_text(ceiling));
    }
    RC_LOG() << session.text();
    const Policy clamped = session.policy();
    assert_within(clamped, wanted);
    for (const Policy& most : as_profiles) assert_within(clamped, most);
  }));
}

TEST_CASE("under a random ceiling, the rewritten file rules give just what both sides allow") {
  int narrowed = 0;
  CHECK(rc::check([&] {
    Example session = random_session();
    const Policy wanted = session.policy();
    session.under(to_text(random_ceiling("/r")));
    RC_LOG() << session.text();
    const Policy clamped = clamp(wanted, session.policy().ceiling);
    for (const auto& file : tree_files()) {
      const FileCap cap = cap_at(*clamped.ceiling[0], "/r/" + file, Via::Command, FileType::File);
      const Openness both = std::min(openness_at(wanted, file), cap.most);
      const Openness given = openness_at(clamped, file);
      narrowed += static_cast<int>(given < openness_at(wanted, file));
      // No layer is added, and in one that is there, a name that is protected by default can be changed and is held.
      const bool lacks_layer = both == Openness::HeldWrites && given == Openness::Reading;
      const bool is_held = both == Openness::Reading && given == Openness::HeldWrites && file.ends_with("/.envrc") &&
                           (cap.most > both || cap.rule->in_layer == InLayer::Marks);
      if (given != both && !lacks_layer && !is_held)
        RC_FAIL(fmt::format("{} has {}, not {}", file, static_cast<int>(given), static_cast<int>(both)));
    }
  }));
  CHECK(narrowed > 100);
}

TEST_CASE("a random untrusted project file allows nothing more, in any kind of rule") {
  CHECK(rc::check([] {
    Example session = random_session();
    const Policy before = session.policy();
    Json project = random_profile("/r");
    project.erase("secrets");
    project["extends"] = *rc::gen::element(Strings{}, Strings{"docker", "ssh", "open-network"}, Strings{"review"});
    session.untrusted = to_text(project);
    RC_LOG() << session.text();
    assert_within(session.policy(), before);
  }));
}

}  // namespace cordon::test
