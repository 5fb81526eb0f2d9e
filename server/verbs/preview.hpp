#pragma once

#include "session/policy_source.hpp"

namespace cordon {

struct Preview {
  LoadedPolicy loaded;
  std::string plan;
};

/// The policy that a session with this record would have on a backend, and that backend's plan as text.
Preview preview_policy(const std::string& state, SessionState record, const std::string& backend);

}  // namespace cordon
