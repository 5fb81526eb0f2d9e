#include "sandbox/landlock/plan.hpp"

#include <array>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "policy/walk.hpp"
#include "sandbox/system.hpp"

namespace cordon {
namespace {

class LandlockPlanner {
 public:
  LandlockPlanner(const Policy& policy, const Survey& survey, const ListDirectory& list)
      : policy_(policy), survey_(survey), list_(list) {
    // Also above hidden names that do not exist yet, so that they are hidden from running jobs when they appear.
    for (const auto& path : policy.boundaries) note_if_hidden(path, FileType::Directory);
    for (const auto& [path, type] : survey.files) note_if_hidden(path, type);
  }

  std::vector<PathReach> plan() {
    for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/tty"})
      rules_.push_back({device, Reach::Write});
    for (const char* path : {"/dev/random", "/dev/urandom", "/proc"}) rules_.push_back({path, Reach::Read});
    open(Walk(policy_), FileType::Directory);
    for (const auto& [path, type] : survey_.files) {
      if (path == "/" || type == FileType::Symlink) continue;
      const Walk parent = Walk::to(policy_, parent_of(path));
      const Walk walk = parent.into(name_of(path), type);
      if (walk.unmounted_view() == parent.unmounted_view()) continue;
      if (below_writable(path)) require_enforceable(walk);
      if (walk.unmounted_view() == View::Writable || parent.unmounted_view() == View::Hidden) open(walk, type);
    }
    for (const auto& path : reachable_sockets(policy_, survey_)) rules_.push_back({path, Reach::Connect});
    return std::move(rules_);
  }

 private:
  void note_if_hidden(const std::string& path, FileType type) {
    const View view = Walk::to(policy_, path, Via::Command, type).unmounted_view();
    if (view != View::Hidden && view != View::Private) return;
    for (std::string at = path; at != "/";) above_hidden_.insert(at = parent_of(at));
  }

  bool below_writable(const std::string& path) const {
    Walk walk(policy_);
    for (const auto& name : components(path)) {
      if (walk.unmounted_view() == View::Writable) return true;
      walk = walk.into(name, FileType::Directory);
    }
    return false;
  }

  void require_enforceable(const Walk& walk) const {
    const FileRule& rule = walk.rights().reason(Use::Write);
    // The agent's own files in the project are the gap that the human accepts.
    if (walk.unmounted_view() != View::Hidden && rule.origin.tier != Tier::Ceiling && (!rule.locked || rule.for_host))
      return;
    fail(
        "the Landlock backend cannot guard {} ({}), because it lies inside a writable directory. Use a narrower "
        "project or grant, or get the full backend: `cordon doctor` says how",
        display_path(policy_, walk.path()), rule.origin.text);
  }

  void open(const Walk& walk, FileType type) {
    if (walk.unmounted_view() == View::Writable) {
      rules_.push_back({walk.path(), Reach::Write});
    } else if (walk.unmounted_view() != View::ReadOnly) {
      return;
    } else if (type != FileType::Directory || !above_hidden_.contains(walk.path())) {
      rules_.push_back({walk.path(), Reach::Read});
    } else {
      rules_.push_back({walk.path(), Reach::List});
      for (const auto& entry : list_(walk.path())) {
        const Walk child = walk.into(entry.name, entry.type);
        if (entry.type != FileType::Symlink && child.unmounted_view() == View::ReadOnly) open(child, entry.type);
      }
    }
  }

  const Policy& policy_;
  const Survey& survey_;
  const ListDirectory& list_;
  std::set<std::string> above_hidden_;
  std::vector<PathReach> rules_;
};

}  // namespace

std::vector<DirectoryEntry> list_entries(const std::string& path) {
  const Fd directory = open_directory(path);
  return directory ? list_directory(directory.get()) : std::vector<DirectoryEntry>{};
}

LandlockPlan plan_landlock(const Policy& policy, const Survey& survey, const LandlockCall& call) {
  // Landlock goes by the port alone, so TCP stays closed unless the policy has a use for it.
  const bool tcp = call.abi >= kAbiTcp && survey.gateway_port != 0 && !allowed_hosts(policy).empty();
  LandlockRules rules{.abi = call.abi,
                      .alone = true,
                      .paths = LandlockPlanner(policy, survey, call.list).plan(),
                      .tcp_port = tcp ? survey.gateway_port : uint16_t{0},
                      .any_signal = policy.features.contains(Feature::HostProcesses)};
  for (const auto& path : call.gpus) rules.paths.push_back({path, Reach::Write});
  const FilterOptions options{.namespaces = false,
                              .landlock_abi = call.abi,
                              .tcp = tcp,
                              .profiling = policy.features.contains(Feature::Profiling)};
  return {std::move(rules), {options}};
}

}  // namespace cordon
