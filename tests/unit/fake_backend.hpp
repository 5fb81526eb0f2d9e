#pragma once

#include "os/error.hpp"
#include "sandbox/backend.hpp"

namespace cordon::test {

/// It confines nothing. Its jobs are what the test says, and it notes what it is asked to do.
class FakeBackend : public Backend {
 public:
  const BackendKind& kind() const override { return kSeatbeltBackend; }
  Capabilities capabilities() const override { return can; }
  std::string summary() const override { return "fake"; }
  std::string log_tag() const override { return ""; }
  bool alive() const override { return true; }
  void open_layer(const std::string& /*root*/, const LayerPlace& /*place*/) override { fail("it has no layers"); }
  PrivateNetwork* private_network() override { return nullptr; }
  std::unique_ptr<Lender> new_lender() override { return nullptr; }

  LaunchPlan plan(const Policy& policy, Survey /*survey*/, CallId /*call*/) override {
    planned.push_back(policy);
    return SeatbeltPlan{};
  }
  Pins pins() const override { return std::make_shared<const std::set<std::string>>(); }
  void admit(CallId /*call*/, LaunchPlan& /*plan*/) override {}
  void drop_outdated() override {}
  void plan_afresh() override {}
  void restore_temp_files() override {}
  void call_started(CallId /*call*/, SharedFd /*mount_namespace*/) override {}
  void forget(const std::vector<CallId>& calls) override {
    forgotten.insert(forgotten.end(), calls.begin(), calls.end());
  }
  void guard_again(CallId /*call*/, const Policy& /*policy*/, const Strings& /*paths*/) override {
    if (cannot_guard) fail("no mount is possible");
  }
  void withdraw_sockets(CallId /*call*/, const Policy& /*policy*/, const Strings& /*paths*/) override {}
  void show(CallId /*call*/, const std::vector<OwnMount>& /*mounts*/) override { fail("it has no mounts"); }

  std::vector<Job> jobs() override { return running; }
  bool idle() override { return running.empty(); }
  void signal(const Job& job, int /*number*/) override {
    std::erase_if(running, [&](const Job& each) { return each.pid == job.pid; });
  }
  void signal_all(int /*number*/) override { running.clear(); }

  Capabilities can = kSeatbeltBackend.capabilities();
  std::vector<Job> running;
  std::vector<Policy> planned;
  std::vector<CallId> forgotten;
  bool cannot_guard = false;
};

}  // namespace cordon::test
