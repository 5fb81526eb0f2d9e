#include "guard/path_swaps.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

// A call that the user turns down is never reported back.
constexpr size_t kMaxClaims = 256;

}  // namespace

void PathSwapDetector::add(Claim claim) {
  remove(claim.id);
  drain_events();
  for (const auto& path : claim.resolved.visited) {
    const Fd directory = open_directory(parent_of(path));
    if (directory && watcher_.add(directory.get(), parent_of(path)) == Watcher::Added::NoRoom)
      claim.directory_changed = true;
    claim.arrivals[path] = 0;
  }
  claim.name_replaced = !claim.path.empty() && resolve(claim.path) != claim.resolved;
  if (claims_.size() == kMaxClaims) claims_.pop_front();
  claims_.push_back(std::move(claim));
}

const PathSwapDetector::Claim* PathSwapDetector::find(const std::string& id) {
  drain_events();
  const auto found = std::find_if(claims_.begin(), claims_.end(), [&](const Claim& claim) { return claim.id == id; });
  return found == claims_.end() ? nullptr : &*found;
}

void PathSwapDetector::remove(const std::string& id) {
  if (std::erase_if(claims_, [&](const Claim& claim) { return claim.id == id; }) > 0 && claims_.empty())
    watcher_.clear();
}

void PathSwapDetector::drain_events() {
  const Watcher::Batch batch = watcher_.drain();
  for (Claim& claim : claims_) {
    claim.name_replaced = claim.name_replaced || batch.overflowed;
    for (const auto& event : batch.events) {
      if (event.name.empty()) {
        // Only the directories at the end of the path are likely to be the agent's.
        claim.directory_changed = claim.directory_changed || parent_of(claim.resolved.path) == event.directory;
        continue;
      }
      const auto name = claim.arrivals.find(join_path(event.directory, event.name));
      if (name == claim.arrivals.end()) continue;
      if (event.change == Watcher::Change::Left) claim.name_replaced = true;
      if (event.change == Watcher::Change::Arrived) ++name->second;
    }
  }
}

bool PathSwapDetector::tampered(const Claim& claim, Moment moment) {
  const bool wrote = claim.writing && moment != Moment::BeforeRun;
  const auto too_often = [&](const auto& name) { return name.second > (wrote ? 1 : 0); };
  if (claim.name_replaced || (claim.directory_changed && !wrote) ||
      std::any_of(claim.arrivals.begin(), claim.arrivals.end(), too_often))
    return true;
  try {
    return resolve(claim.path).links != claim.resolved.links;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace cordon
