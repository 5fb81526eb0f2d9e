#include "sandbox/namespaces/linux/backend.hpp"

#include <sys/resource.h>

#include "os/error.hpp"
#include "policy/judge.hpp"
#include "sandbox/landlock/linux/ruleset.hpp"
#include "sandbox/landlock/plan.hpp"
#include "sandbox/linux/devices.hpp"
#include "sandbox/linux/seccomp.hpp"
#include "sandbox/tagged_backend.hpp"

namespace cordon {
namespace {

constexpr int kCallBits = 28;
constexpr uint64_t kCallMask = (uint64_t{1} << kCallBits) - 1;

/// The mark is a process's limit on file locks, which the kernel keeps, children inherit and nothing obeys. Its high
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

  std::string name() const override { return "landlock"; }
  bool guards_inside_writable() const override { return false; }
  bool signals_across_calls() const override { return abi_ < kAbiScopes; }

  std::string summary() const override {
    return fmt::format("Landlock ABI {} and seccomp, without namespaces: {}", abi_, why_);
  }

  std::vector<Gap> gaps() const override {
    std::vector<Gap> gaps{
        {"protected-files",
         "protected files in the project (git hooks, .claude) can be changed, so the agent could "
         "switch Cordon off; changes are reported after each call"},
        {"metadata", "modes, times and attributes of your files can be changed anywhere"},
        {"names", "the names of hidden files, and the host's process list, are visible"},
        {"private-places", "there is no loopback network, /tmp (use $TMPDIR), /dev/shm or new pseudo-terminal"},
        {"running-jobs", "a running job keeps the file rules that it started with"},
    };
    if (abi_ < kAbiUnixSockets) gaps.push_back({"own-sockets", "Unix sockets are closed, also inside the project"});
    if (abi_ >= kAbiUnixSockets) {
      gaps.push_back({"project-sockets", "a socket that a program of yours opens in a writable place is within reach"});
    }
    if (abi_ < kAbiTcp) {
      gaps.push_back({"no-network", "the network is closed, whatever is allowed"});
    } else {
      gaps.push_back({"proxy-only", "only programs that obey HTTPS_PROXY reach allowed hosts"});
      gaps.push_back({"gateway-port",
                      "while any host is allowed, a command can also reach every other host on the one port "
                      "number that the gateway uses, and may accept connections on a random port"});
    }
    if (abi_ < kAbiScopes) gaps.push_back({"signals", "commands can signal your other processes, Cordon's included"});
    if (abi_ < kAbiRefer)
      gaps.push_back({"renames", "files cannot be renamed or linked from one directory to another"});
    return gaps;
  }

  bool admit_gateway(uint16_t port) override {
    if (abi_ >= kAbiTcp) gateway_port_ = port;
    return gateway_port_ != 0;
  }

  Json plan(const Policy& policy, Survey survey, CallId call) override {
    // Landlock goes by the port alone, so TCP stays closed unless the policy has a use for it.
    const uint16_t port = allowed_hosts(policy).empty() ? uint16_t{0} : gateway_port_;
    LandlockRules rules{abi_, true, plan_landlock(policy, survey, list_entries), port,
                        policy.features.contains(feature::kHostProcesses)};
    for (const auto& path : policy.features.contains(feature::kGpu) ? gpu_devices() : Strings{})
      rules.paths.push_back({path, Reach::Write});
    const FilterOptions options{false, abi_, port != 0, policy.features.contains(feature::kProfiling)};
    return {{"backend", name()},
            {"mark", session_tag_ | (call & kCallMask)},
            {"landlock", rules},
            {"seccomp", Json::binary(seccomp_filter(options))}};
  }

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
  uint16_t gateway_port_ = 0;
};

}  // namespace

std::unique_ptr<Backend> start_landlock_backend(const std::string& identity, const std::string& why) {
  return std::make_unique<LandlockBackend>(identity, why);
}

}  // namespace cordon
