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
  /// Whoever makes the temp directory anew calls outdate().
  explicit CallNamespaces(std::string temp) : temp_(std::move(temp)) {}

  /// The plan has changed, so no namespace that exists can serve again.
  void outdate() { lookout_.forget(); }
  /// The kept namespace, which is this call's from now on. With none, the call has to make the mounts, which depend on
  /// the files at `places`.
  SharedFd take_kept(CallId call, const std::string& home, const std::function<Strings()>& places);
  void note_made(CallId call, SharedFd handle);
  /// These calls have no process left.
  void release(const std::vector<CallId>& calls);
  /// A kept namespace would hold on to files that the user has deleted.
  void drop_if_outdated();

  bool any_in_use() const { return !in_use_.empty(); }
  /// It is for changing the call's mounts. Null if the call has none yet.
  SharedFd open_for_change(CallId call);
  /// 0 if that is no call's.
  CallId call_with(ino_t inode) const;

 private:
  /// It lasts while some namespace may show files as they were between two changes.
  using Era = std::shared_ptr<void>;
  struct Namespace {
    Era era = nullptr;  ///< It comes first, so that it outlasts the handle.
    SharedFd handle = nullptr;
    ino_t inode = 0;
    bool as_planned = true;
  };

  std::string temp_;
  Era era_;
  std::vector<std::weak_ptr<void>> earlier_eras_;
  bool may_keep_ = false;
  std::map<CallId, Namespace> in_use_;
  Namespace kept_;
  Lookout lookout_{Lookout::Aspect::Names};
};

}  // namespace cordon
