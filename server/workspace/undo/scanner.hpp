#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

#include "git/ignore_rules.hpp"
#include "os/progress.hpp"
#include "os/text.hpp"
#include "os/watcher.hpp"
#include "workspace/undo/object_store.hpp"

namespace cordon {

/// What a scan leaves for the next, which then reads only the files that have changed.
struct ScanState {
  TreeEntry top;
  int64_t trusted_before = 0;                   ///< A file with an older change time is as `top` has it.
  std::map<std::string, uint64_t> directories;  ///< Their inodes tell when one was swapped for another.
};

enum class Upkeep {
  Watching,  ///< A supervisor lasts, and watches for changes.
  OneOff,    ///< A verb scans everything.
};

/// Turns the project's files into a tree in the store. After its first scan, it looks only where the watcher says.
class Scanner {
 public:
  Scanner(ObjectStore& store, IgnoreRules& rules, Upkeep upkeep);

  struct Request {
    Strings roots;
    uint64_t budget = 0;  ///< The most bytes to read. What does not fit is not kept.
    bool learns_rules = false;
    std::string state = {};  ///< Cordon's own state directory, which may lie in the project.
  };
  struct Result {
    TreeEntry top;
    uint64_t bytes = 0;
    Strings not_kept = {};
  };

  /// False only if it is certain that nothing has.
  bool may_have_changed(const Strings& roots);
  Result scan(const Request& request, Progress& progress);

  const ScanState& state() const { return state_; }
  void start_from(ScanState state);
  bool out_of_watches() const { return unwatched_; }

 private:
  struct Changed {
    std::map<std::string, Changed> below;
  };
  /// Whether a file's change time can show that it is as the last scan had it.
  enum class Times { Trusted, Doubted };
  void drain_events();
  /// With `changed` null, everything is looked at.
  TreeEntry scan_directory(const std::string& path, unsigned mode, const TreeEntry& old, const Changed* changed);
  TreeEntry scan_name(int parent, const std::string& path, const TreeEntry& old, Times times, const Changed* changed);
  TreeEntry store_file(int parent, const std::string& path, const struct stat& info);
  TreeEntry leave_out(const std::string& path);

  ObjectStore& store_;
  IgnoreRules& rules_;
  std::optional<Watcher> watcher_;
  ScanState state_;
  Strings roots_;
  Changed changed_;
  bool everything_ = true;
  bool unwatched_ = false;

  // During a scan.
  const Request* request_ = nullptr;
  Progress* progress_ = nullptr;
  Result result_;
  std::map<std::string, uint64_t> seen_;
};

}  // namespace cordon
