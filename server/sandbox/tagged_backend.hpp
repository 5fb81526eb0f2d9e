#pragma once

#include <optional>

#include "sandbox/backend.hpp"

namespace cordon {

/// For backends without a pid namespace. Each call gives its processes a mark that they cannot shed, and the
/// session's jobs are the processes that carry one.
class TaggedBackend : public Backend {
 public:
  std::vector<Job> jobs() override;
  bool idle() override { return jobs().empty(); }
  void signal(const Job& job, int number) override;
  void signal_all(int number) override;

 protected:
  /// Nothing for a process that is not this session's. 0 if its call is not known.
  virtual std::optional<CallId> call_of(int pid) const = 0;
};

}  // namespace cordon
