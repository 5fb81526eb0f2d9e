#include "supervisor/admission.hpp"

#include <sys/utsname.h>

#include "loop/workers.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "policy/objections.hpp"
#include "session/settings.hpp"

namespace cordon {

std::optional<Verdict> ceiling_on_sessions_backend(const SessionState& record, const Policy& policy) {
  const BackendStrength backend = parse_word<BackendStrength>(record.backend).value_or(BackendStrength::Landlock);
  return ceiling_on_backend(policy, backend, backend == BackendStrength::Landlock && record.starter != Starter::Run);
}

std::string obstacle_to_calls(const SessionState& record, const Policy& policy, const Capabilities& can) {
  if (const auto objection = ceiling_on_sessions_backend(record, policy)) {
    return fmt::format(
        "commands do not run on the backend {} ({})\n        `cordon doctor` says what this system offers",
        record.backend, objection->rule.text);
  }
  if (can.guards_inside_writable) return "";
  const std::string cause =
      "this system forbids user namespaces, and the Landlock backend cannot protect files inside the project";
  if (!policy.needs_guards.empty()) {
    return "the profile \"" + escape_controls(policy.needs_guards) + "\" does not run here: " + cause +
           ". `cordon doctor` says how to get the full backend";
  }
  if (record.starter == Starter::Run || exists(landlock_acceptance_file(record.config))) return "";
  return "commands do not run yet: " + cause +
         ", so an agent could switch Cordon off.\n"
         "        `cordon doctor` says how to get the full backend\n"
         "        to go on with this one, the user can type: /cordon:accept landlock";
}

SelfTest::SelfTest(SessionDir session, const SessionState& record, const Backend& backend)
    : session_(std::move(session)), home_(record.home), backend_(backend.kind().name), passed_(record.scratch) {
  utsname system{};
  uname(&system);
  const Strings facts{system.release,
                      system.version,
                      CORDON_VERSION,
                      backend_,
                      file_stamp(sibling_program("cordon")),
                      std::to_string(gaps_of(backend.capabilities()).size())};
  mark_ = fmt::format("{}/self-test/{:016x}", session_.state(), name_hash(join(facts, "\n")));
}

bool SelfTest::has_passed() { return passed_ = passed_ || exists(mark_); }

Async<> SelfTest::run() {
  const Turn::Held turn = co_await turn_.take();
  if (has_passed()) co_return;
  const Command doctor{
      {sibling_program("cordon"), "doctor", "--quick", "--state", session_.state(), "--backend", backend_},
      {"HOME=" + home_}};
  const Output result = co_await run_program(doctor);
  if (result.status != 0)
    fail("the sandbox failed its self-test, so no command runs; `cordon doctor` has the details\n{}",
         trim(result.text));
  make_directories(parent_of(mark_));
  replace_file(mark_, "");
  passed_ = true;
}

}  // namespace cordon
