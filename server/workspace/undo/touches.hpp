#pragma once

#include <mutex>
#include <set>

#include "sandbox/write_call.hpp"
#include "workspace/undo/marks.hpp"
#include "workspace/undo/project_watch.hpp"

namespace cordon {

/// The keys of the writers that still have processes, and for each whether its caller still waits.
using Running = std::map<std::string, bool>;

/// Keeps a live session's marks. Any thread may use it.
class Touches {
 public:
  explicit Touches(std::string log) : log_(std::move(log)) {}

  void set_roots(const Strings& roots);
  /// Whether the path has somebody else's work that no checkpoint has yet. One has to come first, then.
  bool needs_checkpoint(const Writer& writer, const Touch& touch);
  struct Terms {
    int64_t held_until = 0;
    bool shared = false;
  };
  void note(const WriterPtr& writer, const Touch& touch, Terms terms);
  /// A write that was held for is over. Its mark is set again, if it has gone meanwhile.
  void finish(const WriterPtr& writer, Touch touch);

  struct Summary {
    bool any = false;
    bool unseen = false;         ///< There is something to record that no watcher reports.
    bool through_links = false;  ///< A file has changed under names that no watcher reports.
    bool only_many_new = false;
    int64_t last_ms = 0;  ///< When a listener last told of a path.
    int64_t held_until = 0;
  };
  Summary summary();

  // A checkpoint calls these in this order. If it fails, it leaves out the last.
  /// Returns the time on the clock of files.
  int64_t begin_checkpoint(const Running& running);
  Marks marks_for_checkpoint(const Saves& saves, const LeftOutDirectories& left_out);
  void end_checkpoint(int64_t began);

  void close();

 private:
  unsigned why_left_out(const std::string& path) const;
  bool is_in_roots(const std::string& path) const;

  struct UnderWay {
    std::function<bool()> is_over;
    Strings paths;
  };
  std::mutex mutex_;
  Strings roots_;
  Marks marks_;
  MarkLog log_;
  std::map<pid_t, UnderWay> under_way_;  ///< Each thread's latest system call.
  LeftOutDirectories left_out_;
  int64_t checkpoint_ns_ = 0;
  int64_t last_ms_ = 0;
  bool logging_ = false;
};

}  // namespace cordon
