#pragma once

#include <sys/types.h>

#include <functional>
#include <map>

#include "os/lookout.hpp"
#include "protocol/launch_plan.hpp"
#include "sandbox/backend_kind.hpp"

namespace cordon {

/// The mount namespaces of a session's calls. Each has its own, by which its jobs are known. One whose call is over is
/// kept for the next, for as long as making the mounts again would give the same.
class CallNamespaces {
 public:
  /// The plan has changed, so no namespace that exists can serve again.
  void outdate() { lookout_.forget(); }
  /// The kept namespace, which is this call's from now on. With none, the call has to make the mounts, which depend on
  /// the files at `places`.
  SharedFd take_kept(CallId call, const std::function<Strings()>& places);
  void note_made(CallId call, SharedFd handle);
  /// These calls have no process left.
  void release(const std::vector<CallId>& calls);
  /// A kept namespace would hold on to a disk that the user has unmounted, and to files that they have deleted.
  void drop_if_outdated();

  bool any_in_use() const { return !in_use_.empty(); }
  /// It is for changing the call's mounts. Null if the call has none yet.
  SharedFd open_for_change(CallId call);
  /// 0 if that is no call's.
  CallId call_with(ino_t inode) const;

 private:
  struct Namespace {
    SharedFd handle = nullptr;
    ino_t inode = 0;
    bool as_planned = true;
  };

  std::map<CallId, Namespace> in_use_;
  Namespace kept_;
  Lookout lookout_{Lookout::Aspect::Names};
};

}  // namespace cordon
