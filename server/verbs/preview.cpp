#include "verbs/preview.hpp"

#include "guard/monitor.hpp"
#include "sandbox/backend.hpp"

namespace cordon {

Preview preview_policy(const std::string& state, SessionState record, const std::string& backend) {
  constexpr const char* kExampleTemp = "/tmp/cordon-XXXXXX";
  record.backend = backend;
  record.backend_rules = backend_rules(backend, kExampleTemp);
  // With no suspects, the monitor only looks.
  ProtectedPathMonitor monitor("");
  TypeCache types;
  record.repositories = monitor.follow(load_policy(state, record).policy, {}).repositories;
  const LoadedPolicy loaded = load_policy(state, record);
  const Survey survey = take_survey(*loaded.policy, monitor.present(), {}, types);
  return {loaded, describe_plan(backend, *loaded.policy, survey, kExampleTemp)};
}

}  // namespace cordon
