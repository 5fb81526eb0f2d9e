#pragma once

// Turns the project's files into a tree in the store, on several threads.

#include <map>

#include "os/watcher.hpp"
#include "workspace/store/store.hpp"

namespace cordon {

/// The most that is kept of one file outside a `.git`.
constexpr uint64_t kLargestKeptFile = uint64_t{256} << 20;

/// The names in which a watcher has seen changes, from "/" down.
struct ChangedNames {
  bool written = false;
  std::map<std::string, ChangedNames, std::less<>> below;
};

/// For each directory that was left out, the mode that says why.
using LeftOutDirectories = std::map<std::string, unsigned, std::less<>>;

struct ScanRequest {
  Strings roots;
  std::string home;
  std::string state;  ///< Cordon's own state directory, which may lie in the project.
  /// When the watcher's events were taken, on the clock of files.
  int64_t started = 0;
  /// Whether directories are judged again. Otherwise one that is kept stays so, whatever the ignore rules become.
  bool reconsiders = false;
  Watcher* watcher = nullptr;
  /// With these, only what has changed since `earlier` is looked at.
  const ChangedNames* changed = nullptr;
  TreeEntry earlier = {};
};

struct ScanResult {
  TreeEntry top;
  Strings not_kept = {};  ///< Some of what is newly left out, apart from dependency and build directories.
  LeftOutDirectories left_out = {};
  bool out_of_watches = false;
};

/// One of git's locks, which would stop git if it came back, or one of Cordon's drafts.
bool is_passing_name(const std::string& directory, const std::string& name);
ScanResult scan_project(Store& store, const ScanRequest& request, Progress& progress);

}  // namespace cordon
