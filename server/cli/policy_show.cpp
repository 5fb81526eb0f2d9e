#include "cli/policy_show.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "sandbox/describe.hpp"
#include "session/link.hpp"
#include "session/scratch_session.hpp"
#include "session/start.hpp"
#include "verbs/preview.hpp"

namespace cordon {

Reply show_plan(const SessionDir& session) {
  const std::string plan = describe(SupervisorLink::open(session).ask(ShowPlan{}));
  return {std::string(trim(plan)), {{"backend", session.load().backend}, {"plan", plan}, {"enforced", true}}};
}

Reply show_new_plan(const std::string& profile, const std::string& backend) {
  const Locations places = Locations::from_environment();
  SessionState record = new_record(places, current_directory(), profile);
  record.backend = backend;
  for (const auto& warning : load_policy(places.state, record).warnings) complain(warning);
  try {
    return show_plan(ScratchSession(places.state, "plan-" + random_hex(4), record));
  } catch (const Error& error) {
    const BackendKind& kind = backend_named(backend);
    const std::string plan = preview_policy(places.state, record, kind).plan;
    complain(fmt::format("this is an example, without what only a live session knows ({})", error.what()));
    return {std::string(trim(plan)), {{"backend", kind.name}, {"plan", plan}, {"enforced", false}}};
  }
}

}  // namespace cordon
