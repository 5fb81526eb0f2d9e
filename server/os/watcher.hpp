#pragma once

#include <memory>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace cordon {

/// Reports changes to the entries of single directories: inotify on Linux, kqueue on macOS. Any thread may use one.
class Watcher {
 public:
  enum class Added { New, Known, NoRoom };
  enum class Change { Arrived, Left, Modified };
  struct Event {
    std::string directory;
    std::string name;  ///< It is empty where the system says only that the directory changed.
    Change change;
    bool saved = false;            ///< The file was closed after writing, or renamed to this name.
    bool only_attributes = false;  ///< Its mode, times or owner changed.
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
  ~Watcher();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  /// Readable while events wait. Negative if the system has no watcher to spare; add() then always fails.
  int fd() const;
  /// Watches the open directory, and reports it as `path`. It is Known if it was watched under that path already.
  Added add(int directory, const std::string& path);
  void clear();
  Batch drain();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cordon
