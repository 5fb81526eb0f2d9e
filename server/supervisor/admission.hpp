#pragma once

#include "sandbox/backend.hpp"
#include "session/directory.hpp"
#include "session/policy_source.hpp"

namespace cordon {

/// Decides whether this backend may run calls for this session at all.
class Admission {
 public:
  /// Why the human has to act before any call can run. Empty if nothing stands in the way.
  static std::string obstacle(const SessionState& record, const LoadedPolicy& loaded, const Backend& backend);
  /// Throws unless `cordon doctor --quick` has passed for this system, backend and build of Cordon.
  void require_self_test(const SessionDir& session, const SessionState& record, const Backend& backend);

 private:
  bool tested_ = false;
};

}  // namespace cordon
