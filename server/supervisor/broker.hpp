#pragma once

#include "protocol/broker.hpp"
#include "supervisor/parts.hpp"

namespace cordon {

/// Without namespaces each call is a sandbox of its own, which cannot see or signal the jobs of earlier ones. So the
/// session has its own kill, ps, git and so on (see hooks/commands), and those ask here.
class Broker {
 public:
  /// Also writes those commands.
  explicit Broker(SessionParts& parts);

 private:
  void serve();
  bool carry_out(const SignalJobs& request);
  bool carry_out(const ListJobs& request);
  bool carry_out(const ChangeGitConfig& request);

  SessionParts& parts_;
  BrokerPaths paths_;
  Fd requests_;
  std::optional<OnReadable> watch_;
};

}  // namespace cordon
