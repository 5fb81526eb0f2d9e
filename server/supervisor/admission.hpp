#pragma once

#include "loop/waiting.hpp"
#include "policy/judge.hpp"
#include "sandbox/backend.hpp"
#include "session/directory.hpp"

namespace cordon {

std::optional<Verdict> ceiling_on_sessions_backend(const SessionState& record, const Policy& policy);
/// Why the human has to act before any call can run. Empty if nothing stands in the way.
std::string obstacle_to_calls(const SessionState& record, const Policy& policy, const Capabilities& can);

/// No call runs before `cordon doctor --quick` has passed for this system, backend and build of Cordon.
class SelfTest {
 public:
  SelfTest(SessionDir session, const SessionState& record, const Backend& backend);

  bool has_passed();
  /// Throws if it fails.
  Async<> run();

 private:
  SessionDir session_;
  std::string home_;
  std::string backend_;
  std::string mark_;
  bool passed_;
  Turn turn_;
};

}  // namespace cordon
