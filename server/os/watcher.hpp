#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace cordon {

/// Reports changes to the entries of single directories: inotify on Linux, kqueue on macOS.
class Watcher {
 public:
  enum class Added { New, Known, NoRoom };
  enum class Change { Arrived, Left, Modified };
  struct Event {
    std::string directory;
    std::string name;  ///< It is empty where the system says only that the directory changed.
    Change change;
  };
  struct Batch {
    std::vector<Event> events;
    bool overflowed = false;  ///< Some events were lost.
  };

  enum class Scope {
    Names,
    Contents,  ///< Also every write and change of mode. Where the system cannot report those, add() always fails.
  };

  /// Whether this system has Scope::Contents.
  static bool sees_contents();

  explicit Watcher(Scope scope = Scope::Names);
  /// Readable while events wait. Negative if the system has no watcher to spare; add() then always fails.
  int fd() const { return queue_.get(); }
  /// Watches the open directory, and reports it as `path`. It is Known if it was watched under that path already.
  Added add(int directory, const std::string& path);
  void clear();
  Batch drain();

 private:
  struct Watch {
    std::string path;
    Fd held;  ///< A kqueue watch lasts as long as this descriptor.
  };
  Scope scope_;
  Fd queue_;
  std::map<uint64_t, Watch> watches_;
};

}  // namespace cordon
