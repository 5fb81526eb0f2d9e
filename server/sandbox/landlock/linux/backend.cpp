#include "sandbox/landlock/linux/backend.hpp"

#include <sys/resource.h>

#include "os/error.hpp"
#include "os/lookout.hpp"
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
    if (planned_for_ != survey || !listed_.is_quiet()) make_plan(policy, std::move(survey));
    plan_.tag = session_tag_ | (call & kCallMask);
    return plan_;
  }

  void plan_afresh() override { planned_for_.reset(); }
  void forget(const std::vector<CallId>& /*calls*/) override {}

 protected:
  std::optional<CallId> call_of(int pid) const override {
    rlimit limit{};
    if (prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0 || (limit.rlim_max & ~kCallMask) != session_tag_)
      return std::nullopt;
    return limit.rlim_max & kCallMask;
  }

 private:
  /// The directories that a plan lists are known only afterwards, so it is kept once a second one has listed the same.
  void make_plan(const Policy& policy, Survey survey) {
    planned_for_.reset();
    listed_.watch(directories_);
    Strings directories;
    const auto list = [&](const std::string& path) { return list_entries(directories.emplace_back(path)); };
    const bool has_gpus = policy.features.contains(Feature::Gpu);
    plan_ = plan_landlock(policy, survey, {.abi = abi_, .gpus = has_gpus ? gpu_devices() : Strings{}, .list = list});
    plan_.filter.program = seccomp_filter(plan_.filter.options);
    plan_.filter.traps = seccomp_traps();
    if (std::exchange(directories_, directories) == directories && !has_gpus) planned_for_ = std::move(survey);
  }

  int abi_ = landlock_abi();
  std::string why_;
  uint64_t session_tag_;
  std::optional<Survey> planned_for_;
  LandlockPlan plan_;
  Strings directories_;
  Lookout listed_{Lookout::Aspect::Contents};
};

}  // namespace

std::unique_ptr<Backend> start_landlock_backend(const std::string& identity, const std::string& why) {
  return std::make_unique<LandlockBackend>(identity, why);
}

}  // namespace cordon
