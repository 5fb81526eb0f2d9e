#include "supervisor/new_checkouts.hpp"

#include <algorithm>

#include "git/checkout.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "policy/places.hpp"
#include "workspace/review/pending.hpp"

namespace cordon {
namespace {

/// A command that runs on after its checkout is done does not keep that open for longer.
constexpr int64_t kCheckoutMs = 5000;
constexpr int64_t kFileClockGrainMs = 20;

void add_files_below(const std::string& path, Strings& files) {
  const mode_t mode = examine(path).st_mode;
  if (S_ISREG(mode) || S_ISLNK(mode)) files.push_back(path);
  for (const auto& entry : list_directory(open_directory(path).get()))
    add_files_below(join_path(path, entry.name), files);
}

}  // namespace

bool NewCheckouts::any() {
  const PolicyPtr& policy = cache_.loaded().policy;
  const bool found = policy && std::any_of(calls_.all().begin(), calls_.all().end(), [&](const auto& each) {
                       return each.second.policy != policy && each.second.policy->checkouts != policy->checkouts;
                     });
  if (!found) progress_.clear();
  return found;
}

void NewCheckouts::settle() {
  const PolicyPtr policy = cache_.loaded().policy;
  for (const auto& checkout : policy->checkouts) {
    std::vector<CallId> unaware;
    bool open = false;
    for (const auto& [id, call] : calls_.all()) {
      if (call.policy->checkouts.contains(checkout)) continue;
      unaware.push_back(id);
      open = open || call.open;
    }
    if (unaware.empty()) continue;
    Progress& progress = progress_[checkout];
    if (open && (now_ms() - progress.seen < kCheckoutMs || !exists(own_git_directory(checkout) + "/index"))) continue;
    settle(checkout, unaware, progress);
  }
}

void NewCheckouts::settle(const std::string& checkout, const std::vector<CallId>& unaware, Progress& progress) {
  const PolicyPtr policy = cache_.loaded().policy;
  const ProtectedPathMonitor& monitor = guard_.monitor();
  Strings places;
  for (auto at = monitor.present().upper_bound(checkout + "/"); at != monitor.present().end() && within(*at, checkout);
       ++at) {
    const auto could_write = [&](CallId id) {
      return Walk::to(*calls_.all().at(id).policy, *at).view() == View::Writable;
    };
    const Walk now = Walk::to(*policy, *at, Via::Command, file_type(*at));
    if (now.view() == View::ReadOnly && !now.in_repository() &&
        std::any_of(unaware.begin(), unaware.end(), could_write) && progress.settled.insert(*at).second)
      places.push_back(*at);
  }
  // From here on the jobs cannot change what is being looked at.
  for (const CallId id : unaware) guard_.guard_by_latest_rules(id, places);
  if (!monitor.vetted().contains(checkout + "/.git") && !monitor.vetted().contains(checkout + "/.git/config")) return;

  const std::string top = checkout_of(policy->project, policy->home);
  const bool is_worktree = shares_repository(checkout, top);
  const int64_t since = (calls_.all().at(unaware.front()).began - kFileClockGrainMs) * 1'000'000;
  for (const auto& place : places) {
    Strings files;
    add_files_below(place, files);
    std::erase_if(files, [&](const std::string& file) {
      return is_worktree ? is_copy_of_protected(*policy, file, top + file.substr(checkout.size()))
                         : change_time_ns(examine(file)) < since;
    });
    if (!files.empty()) hold(place, files);
  }
}

void NewCheckouts::hold(const std::string& place, const Strings& files) {
  const Policy& policy = *cache_.loaded().policy;
  if (backend_.capabilities().has_own_versions() && !calls_.has_unheard() && policy.needs_guards.empty() &&
      file_type(place) != FileType::Symlink && PlaceWalk::to(policy, place, file_type(place)).place() == place) {
    try {
      return places_.take_over(place, files);
    } catch (const Error&) {
      // The quarantine takes what is too large for an own version.
    }
  }
  guard_.quarantine(files, "it is protected in every checkout");
}

}  // namespace cordon
