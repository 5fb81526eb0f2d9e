#pragma once

#include <sys/inotify.h>

#include <memory>
#include <mutex>
#include <set>

#include "os/fd.hpp"

namespace cordon {

/// A user may have only 128 inotify instances by default, so all of a process shares one. A file has one watch in it,
/// so a reader also gets the events that others have asked for.
struct Inotify {
  class Reader {
   public:
    virtual ~Reader() = default;
    virtual void deliver(const inotify_event& event) = 0;
    virtual bool needs(int watch) const = 0;
  };

  static std::shared_ptr<Inotify> shared();

  // The caller of these holds the mutex.
  /// Hands what waits to all readers. False if it has stopped short of the end.
  bool read_events() const;
  /// Ends the watch unless some reader needs it.
  void release(int watch) const;

  Fd queue{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  std::mutex mutex;  ///< It also guards the readers' contents.
  std::set<Reader*> readers;
};

}  // namespace cordon
