#include "sandbox/namespaces/linux/call_namespaces.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "os/error.hpp"
#include "os/platform.hpp"
#include "sandbox/namespaces/plan.hpp"

namespace cordon {

SharedFd CallNamespaces::take_kept(CallId call, const std::string& home, const std::function<Strings()>& places) {
  if (!lookout_.is_quiet()) {
    kept_ = {};
    earlier_eras_.push_back(std::exchange(era_, std::make_shared<int>()));
    lookout_.watch(places(), temp_);
    may_keep_ = lookout_.is_quiet() && !has_disk_to_unmount(mount_tables().back(), home);
  }
  std::erase_if(earlier_eras_, [](const auto& era) { return era.expired(); });
  Namespace& own = in_use_[call] = std::exchange(kept_, {});
  // A layer goes on showing a replaced directory for as long as any namespace has a mount in it. A new one inherits
  // that.
  own.era = earlier_eras_.empty() ? era_ : earlier_eras_.back().lock();
  return own.handle;
}

void CallNamespaces::note_made(CallId call, SharedFd handle) {
  Namespace& own = in_use_[call];
  if (own.handle) return;
  struct stat info {};
  check(fstat(handle ? handle->get() : -1, &info), "cannot examine a call's namespace");
  own.handle = std::move(handle);
  own.inode = info.st_ino;
}

void CallNamespaces::release(const std::vector<CallId>& calls) {
  std::vector<Namespace> closing;
  for (const CallId call : calls) {
    auto ended = in_use_.extract(call);
    if (!ended || !ended.mapped().handle) continue;
    Namespace& own = ended.mapped();
    const bool can_serve = may_keep_ && own.as_planned && own.era == era_ && lookout_.is_quiet();
    (can_serve && !kept_.handle ? kept_ : closing.emplace_back()) = std::move(own);
  }
  // Closing the last handle waits for the kernel to tear the namespace down, and the next call must not wait with it.
  if (!closing.empty()) std::thread([closing = std::move(closing)] {}).detach();
}

void CallNamespaces::drop_if_outdated() {
  if (kept_.handle && !lookout_.is_quiet()) kept_ = {};
}

SharedFd CallNamespaces::open_for_change(CallId call) {
  const auto found = in_use_.find(call);
  if (found == in_use_.end()) return nullptr;
  found->second.as_planned = false;
  return found->second.handle;
}

CallId CallNamespaces::call_with(ino_t inode) const {
  const auto found =
      std::find_if(in_use_.begin(), in_use_.end(), [&](const auto& each) { return each.second.inode == inode; });
  return found == in_use_.end() ? 0 : found->first;
}

}  // namespace cordon
