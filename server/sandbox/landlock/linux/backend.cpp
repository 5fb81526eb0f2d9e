#include "sandbox/landlock/linux/backend.hpp"

#include <sys/resource.h>

#include "os/error.hpp"
#include "policy/judge.hpp"
#include "sandbox/landlock/plan.hpp"
#include "sandbox/linux/devices.hpp"
#include "sandbox/linux/seccomp.hpp"
#include "sandbox/system.hpp"
#include "sandbox/tagged_backend.hpp"

namespace cordon {
namespace {

constexpr int kCallBits = 28;
constexpr uint64_t kCallMask = (uint64_t{1} << kCallBits) - 1;

/// The tag is a process's limit on file locks, which the kernel keeps, children inherit and nothing obeys. Its high
/// bits name the session and its low bits the call.
class LandlockBackend : public TaggedBackend {
 public:
  LandlockBackend(const std::string& identity, std::string why)
      : why_(std::move(why)), session_tag_((name_hash(identity) >> 2 | uint64_t{1} << 61) & ~kCallMask) {
    if (abi_ == 0) {
      fail(
          "this system has neither user namespaces ({}) nor Landlock, so nothing can be confined; "
          "`cordon doctor` says how to get them",
          why_);
    }
  }

  const BackendKind& kind() const override { return kLandlockBackend; }

  std::string summary() const override {
    return fmt::format("Landlock ABI {} and seccomp, without namespaces: {}", abi_, why_);
  }

  std::string log_tag() const override { return ""; }

  LaunchPlan plan(const Policy& policy, Survey survey, CallId call) override {
    LandlockPlan made = plan_landlock(
        policy, survey,
        {abi_, session_tag_ | (call & kCallMask), policy.features.contains(Feature::Gpu) ? gpu_devices() : Strings{}});
    made.filter.program = seccomp_filter(made.filter.options);
    made.filter.traps = seccomp_traps();
    return made;
  }

  void forget(const std::vector<CallId>& /*calls*/) override {}

 protected:
  std::optional<CallId> call_of(int pid) const override {
    rlimit limit{};
    if (prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0 || (limit.rlim_max & ~kCallMask) != session_tag_)
      return std::nullopt;
    return limit.rlim_max & kCallMask;
  }

 private:
  int abi_ = landlock_abi();
  std::string why_;
  uint64_t session_tag_;
};

}  // namespace

std::unique_ptr<Backend> start_landlock_backend(const std::string& identity, const std::string& why) {
  return std::make_unique<LandlockBackend>(identity, why);
}

}  // namespace cordon
