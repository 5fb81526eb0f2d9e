#pragma once

#include "sandbox/backend_kind.hpp"
#include "session/policy_source.hpp"

namespace cordon {

struct Preview {
  LoadedPolicy loaded;
  std::string plan;
};

/// The policy that a session with this record would have on a backend, and an example of that backend's plan.
/// It starts nothing, so the plan lacks what only a live session knows.
Preview preview_policy(const std::string& state, SessionState record, const BackendKind& backend);

}  // namespace cordon
