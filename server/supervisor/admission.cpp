#include "supervisor/admission.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "session/settings.hpp"

namespace cordon {

std::string Admission::obstacle(const SessionState& record, const LoadedPolicy& loaded, const Backend& backend) {
  if (backend.guards_inside_writable()) return "";
  const std::string cause =
      "this system forbids user namespaces, and the Landlock backend cannot protect files inside the project";
  if (std::count(loaded.profiles.begin(), loaded.profiles.end(), "strict") > 0) {
    return "the profile \"strict\" does not run here: " + cause + ". `cordon doctor` says how to get the full backend";
  }
  if (record.host.empty() || exists(landlock_acceptance_file(record.config))) return "";
  return "commands do not run yet: " + cause +
         ", so an agent could switch Cordon off.\n"
         "        `cordon doctor` says how to get the full backend\n"
         "        to go on with this one, the user can type: /cordon:accept landlock";
}

void Admission::require_self_test(const SessionDir& session, const SessionState& record, const Backend& backend) {
  if (tested_ || record.self_test) return;
  utsname system{};
  uname(&system);
  const std::string cordon = sibling_program("cordon");
  const Strings facts{system.release, system.version,     CORDON_VERSION,
                      backend.name(), file_stamp(cordon), std::to_string(backend.gaps().size())};
  const std::string passed = fmt::format("{}/self-test/{:016x}", session.state(), name_hash(join(facts, "\n")));
  if (!exists(passed)) {
    const Output result =
        capture({{cordon, "doctor", "--quick", "--state", session.state(), "--backend", backend.name()},
                 {"HOME=" + record.home}});
    if (result.status != 0) {
      fail("the sandbox failed its self-test, so no command runs; `cordon doctor` has the details\n{}",
           trim(result.text));
    }
    make_directories(parent_of(passed));
    replace_file(passed, "");
  }
  tested_ = true;
}

}  // namespace cordon
