#pragma once

#include <map>
#include <memory>
#include <string>

namespace cordon {

/// What FSEvents reports at and below one directory.
class EventStream {
 public:
  /// FSEvents merges all that has happened to a path, and repeats some of it later.
  struct Hints {
    bool named = false;    ///< It was created, removed or renamed.
    bool brought = false;  ///< It was renamed or cloned.
    bool written = false;  ///< Its content changed.
  };
  struct News {
    std::map<std::string, Hints> paths;
    bool lost = false;  ///< Some are missing.
  };

  /// It also listens to `markers`, and writes a byte to `bell` when there is news. Throws if it cannot start.
  EventStream(const std::string& root, const std::string& markers, int bell);
  ~EventStream();
  EventStream(const EventStream&) = delete;
  EventStream& operator=(const EventStream&) = delete;

  /// Waits to hear of a file in `markers`. If that takes too long, events count as lost and the result is false.
  bool await_marker(const std::string& path);
  /// How many events it has had, markers aside.
  uint64_t count() const;
  News take();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cordon
