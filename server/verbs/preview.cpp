#include "verbs/preview.hpp"

#include "guard/monitor.hpp"
#include "sandbox/backend.hpp"
#include "sandbox/describe.hpp"

namespace cordon {

Preview preview_policy(const std::string& state, SessionState record, const BackendKind& backend) {
  constexpr const char* kExampleTemp = "/tmp/cordon-XXXXXX";
  record.backend = backend.name;
  record.backend_rules = backend_rules(backend, kExampleTemp);
  // With no active policies, the monitor only looks.
  ProtectedPathMonitor monitor("", "");
  record.repositories = monitor.set_policy(load_policy(state, record).policy, {}).repositories;
  const LoadedPolicy loaded = load_policy(state, record);
  const Survey survey = Surveyor().take(loaded.policy, monitor.present(), {});
  return {loaded, describe(backend.example_plan(*loaded.policy, survey, kExampleTemp))};
}

}  // namespace cordon
