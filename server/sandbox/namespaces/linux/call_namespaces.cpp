#include "sandbox/namespaces/linux/call_namespaces.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "os/error.hpp"

namespace cordon {
namespace {

/// Closing the last handle waits for the kernel to tear the namespace down, and the next call must not wait with it.
void close_in_background(std::vector<SharedFd> handles) {
  std::erase(handles, nullptr);
  if (!handles.empty()) std::thread([closing = std::move(handles)] {}).detach();
}

}  // namespace

SharedFd CallNamespaces::take_kept(CallId call, const std::function<Strings()>& places) {
  if (!lookout_.is_quiet()) {
    // At once, because its mounts keep a layer from forgetting the old files.
    kept_ = {};
    for (auto& [id, each] : in_use_) each.as_planned = false;
    lookout_.watch(places());
  }
  return (in_use_[call] = std::exchange(kept_, {})).handle;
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
  std::vector<SharedFd> handles;
  for (const CallId call : calls) {
    auto ended = in_use_.extract(call);
    if (!ended) continue;
    if (!kept_.handle && ended.mapped().as_planned && lookout_.is_quiet()) {
      kept_ = std::move(ended.mapped());
    } else {
      handles.push_back(std::move(ended.mapped().handle));
    }
  }
  close_in_background(std::move(handles));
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
