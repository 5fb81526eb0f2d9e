#pragma once

#include <set>

#include "protocol/control.hpp"
#include "session/requests.hpp"

namespace cordon {

/// A command that lacks a variable or a login gets no error from the sandbox. This remembers what the latest call had
/// to do without, and names it if it is the likely cause of a failure.
class Withheld {
 public:
  void call_began(const std::map<std::string, ValueKind>& variables, const CallEnvironment& environment);
  void connected(const Endpoint& host) { hosts_.insert(host.text()); }
  void call_ended(int status) { failed_ = status != 0; }

  /// Nothing before the first call.
  const std::optional<std::map<std::string, ValueKind>>& dropped() const { return dropped_; }
  /// It names each thing once for a call.
  std::vector<Refusal> explain(const FailedCommand& whole, const SessionState& record, const Policy& policy);

 private:
  Strings variables_to_blame(const FailedCommand& failed);

  std::optional<std::map<std::string, ValueKind>> dropped_;
  std::set<std::string> hosts_;
  bool failed_ = false;
  std::set<std::string> told_for_call_;
  std::set<std::string> told_for_session_;
};

}  // namespace cordon
