#pragma once

#include <optional>

#include "sandbox/backend.hpp"

namespace cordon {

/// For backends without namespaces, which cannot change a running call. Each call gives its processes a tag that they
/// cannot shed, and the session's jobs are the processes that carry one.
class TaggedBackend : public Backend {
 public:
  Capabilities capabilities() const override { return kind().capabilities(); }
  bool alive() const override { return true; }
  void open_layer(const std::string& root, const LayerPlace& place) override;
  PrivateNetwork* private_network() override { return nullptr; }
  std::unique_ptr<Lender> new_lender() override { return nullptr; }
  Pins pins() const override { return std::make_shared<const std::set<std::string>>(); }
  void admit(CallId /*call*/, LaunchPlan& /*plan*/) override {}
  void drop_outdated() override {}
  void plan_afresh() override {}
  void restore_temp_files() override {}
  void call_started(CallId /*call*/, SharedFd /*mount_namespace*/) override {}
  void guard_again(CallId /*call*/, const Policy& /*policy*/, const Strings& /*paths*/) override {}
  void withdraw_sockets(CallId /*call*/, const Policy& /*policy*/, const Strings& /*paths*/) override {}
  void show(CallId call, const std::vector<OwnMount>& mounts) override;

  std::vector<Job> jobs() override;
  bool idle() override { return jobs().empty(); }
  void signal(const Job& job, int number) override;
  void signal_all(int number) override;

 protected:
  /// Nothing for a process that is not this session's. 0 if its call is not known.
  virtual std::optional<CallId> call_of(int pid) const = 0;
};

}  // namespace cordon
