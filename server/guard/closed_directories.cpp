#include "guard/closed_directories.hpp"

#include <unistd.h>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/platform.hpp"

namespace cordon {

void ClosedDirectories::note_unlisted(const std::string& directory, const ActivePolicies& active) {
  note(directory);
  if (access(directory.c_str(), X_OK) == 0 && access(directory.c_str(), R_OK) != 0)
    active.take_back(
        fmt::format("they have made {} so that it can be entered but not listed", escape_controls(directory)));
}

Strings ClosedDirectories::take_reopened(const ActivePolicies& active) {
  Strings reopened;
  for (const auto& [path, earlier] : std::exchange(change_times_, {})) {
    const int64_t changed = change_time_ns(examine(path));
    if (changed != earlier) active.note_directory(path, Watcher::Change::Modified);
    if (access(path.c_str(), X_OK) != 0 && errno == EACCES) {
      change_times_[path] = changed;
    } else {
      reopened.push_back(path);
    }
  }
  return reopened;
}

}  // namespace cordon
