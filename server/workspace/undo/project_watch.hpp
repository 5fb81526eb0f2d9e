#pragma once

#include "workspace/undo/scan.hpp"

namespace cordon {

/// For each path, how often a file was saved under it.
using Saves = std::map<std::string, int>;

/// Knows where a supervisor's next scan has to look.
class ProjectWatch {
 public:
  explicit ProjectWatch(const std::string& markers) : watcher_(Watcher::Scope::Contents, markers) {}

  void catch_up() { watcher_.catch_up(); }
  /// False only if it is certain that nothing has.
  bool may_have_changed(const Strings& roots);
  /// Says in `request` what to look at. The result has to last for as long as that.
  std::unique_ptr<ChangedNames> begin_scan(ScanRequest& request);
  /// Until this is called, the next scan looks at everything.
  void end_scan(const ScanResult& result, const Strings& roots);
  void distrust() { everything_ = true; }

  Saves take_saves() { return std::exchange(saves_, {}); }
  /// The roots that have become other directories since the last time.
  Strings take_replaced() { return std::exchange(replaced_, {}); }
  bool out_of_watches() const { return out_of_watches_; }

 private:
  Watcher watcher_;
  Strings roots_;
  std::map<std::string, ObjectId> identities_;
  Strings replaced_;
  TreeEntry top_;
  ChangedNames changed_;
  Saves saves_;
  bool everything_ = true;
  bool out_of_watches_ = false;
};

}  // namespace cordon
