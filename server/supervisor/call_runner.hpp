#pragma once

#include "protocol/control.hpp"
#include "supervisor/parts.hpp"

namespace cordon {

/// Takes a command from the request for its permit to its end.
class CallRunner {
 public:
  explicit CallRunner(SessionParts& parts) : parts_(parts) {}

  struct Begun {
    CallId id = 0;
    CallPermit permit;
  };
  /// The permit follows the policy as it is after all waiting. A refusal is journalled and thrown.
  Async<Begun> begin(BeginCall request, Progress::Report report);
  void started(CallId id, const CallStarted& started);
  /// With no status, the caller was killed. Returns what the caller should print.
  Async<Strings> end(CallId id, std::optional<int> status);

  /// Numbers and journals the refusals behind a command's errors, and returns their explanations.
  Strings explain(const FailedCommand& failed);
  /// The plan that a call would get now.
  Async<LaunchPlan> next_plan();

 private:
  Async<> get_ready(const BeginCall& request, const Progress::Report& report);
  void prepare_files();
  Survey survey();
  Begun permit(const BeginCall& request);
  void audit(const Policy& policy, const BeginCall& request);
  void enter(CallId id, const LoadedPolicy& loaded, const BeginCall& request);

  SessionParts& parts_;
};

}  // namespace cordon
