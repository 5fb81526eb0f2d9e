#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "os/fd.hpp"
#include "os/text.hpp"

namespace cordon {

/// A confined thread, and the number of the system call that the listener has let it go on with.
struct WritingThread {
  pid_t id = 0;
  int call = 0;
};

/// Which names confined processes may have made. Any thread may use it.
///
/// A caller can change a path after the listener has read it, so what was read is only a claim. But one system call
/// makes at most one name. If each call is matched by a different name that was absent before it and is there now,
/// then none of them has made any other name, and every other new name is the human's. A call that is not matched in
/// this way is a doubt: it may have made anything. So is every call whose name appeared while a doubtful one was under
/// way, because that one may have made the name, and left this one free to make another.
class Ledger {
 public:
  /// `has_left` says whether a thread is known to be out of that system call, and `user_ms` how long it has run
  /// outside the kernel, if that is known.
  Ledger(bool (*has_left)(const WritingThread&), std::optional<int64_t> (*user_ms)(pid_t thread));

  struct Claim {
    Fd directory;
    std::string name;
    mode_t type = 0;
    ino_t inode = 0;  ///< For a link or a rename, the file that will have the name.
  };
  /// The thread is back for another system call, so its last one is over.
  void next_call(pid_t thread);
  /// What lies at or below `paths` counts as the agent's. False, with nothing noted, if the claim is fulfilled already.
  bool claim(const WritingThread& thread, Claim claim, Strings paths);
  void doubt(const WritingThread& thread);
  /// A tool of the agent's is about to write there from outside. A name that it makes proves nothing, and if a job
  /// changes where the path leads, the tool may make any name.
  void expect_from_outside(const std::string& path);
  /// That tool is done, and what it made has been looked at.
  void finish_from_outside(const std::string& path);

  /// Whether a confined process may have made a name that exists. It waits a moment for calls that are under way.
  bool suspects(const std::string& path);
  /// For just before a full look at the files. What was over by then may be forgotten after that look.
  uint64_t close_round();
  void forget_up_to(uint64_t round);
  /// It is called, on any thread, for the first doubt of a round.
  void on_doubt(std::function<void()> tell) { tell_ = std::move(tell); }
  bool has_doubts();

 private:
  struct Entry {
    WritingThread thread;
    Strings paths;
    std::string name = {};
    uint64_t round = 0;
    // Counts of the claims made so far. A call that claimed nothing may have begun at any time.
    uint64_t began = 0;
    std::optional<uint64_t> fulfilled = {};
    bool doubted = false;
    std::optional<int64_t> inherited_at = {};  ///< The thread's `user_ms` when another's doubt became its own.
  };
  bool has_noted(const std::string& path) const;
  void note_redirection(const Strings& paths);
  void settle();
  void await_claims();
  void close(pid_t thread);
  void close_those_that_left();
  void turn_into_doubt(Entry& entry);

  bool (*has_left_)(const WritingThread&);
  std::optional<int64_t> (*user_ms_)(pid_t);
  std::string core_files_;
  std::mutex mutex_;
  std::map<pid_t, Entry> open_;
  std::map<pid_t, Claim> unfulfilled_;
  std::map<std::string, uint64_t> closed_;  ///< For each path, the last round in which it was written.
  // Each of these lasts until the time that it has, in milliseconds.
  std::map<std::string, int64_t> outside_paths_;
  std::map<std::string, int64_t> outside_names_;
  int64_t redirected_ = 0;
  uint64_t round_ = 1;
  uint64_t claims_ = 0;
  std::function<void()> tell_;
  uint64_t told_in_ = 0;
};

}  // namespace cordon
