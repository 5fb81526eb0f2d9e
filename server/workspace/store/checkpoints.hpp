#pragma once

// What the sessions of a project have done to it.

#include <optional>
#include <vector>

#include "workspace/store/database.hpp"
#include "workspace/store/tree.hpp"

namespace cordon {

/// One of the things that a call has changed, for a list.
struct ListedChange {
  std::string kind;  ///< "added", "changed" or "deleted"
  std::string path;
};

/// The project before one call, `apply` or `undo` that changed it. Each session numbers its own, from 1, which is the
/// project before the session's first call.
struct Checkpoint {
  std::string session;
  uint64_t number = 0;
  int64_t time = 0;
  TreeEntry top = {};
  std::string before = {};      ///< What changed the project next.
  std::string writer = {};      ///< The key of that Writer.
  bool by_verb = false;         ///< The human has made the changes, with `apply` or `undo`.
  bool only_by_number = false;  ///< The changes are as likely the human's as the agent's.
  bool pruned = false;          ///< It has lost the contents of its files, and is in no list.
  std::string unfinished = {};  ///< What an undo that has not ended well was asked to do.
};

/// Some of the changes that followed a checkpoint: `to` is the project at one time, and `from` is the same without
/// them. A call has several segments if others have changed its files, or the session has changed any, while it ran.
struct Segment {
  enum class Certainty {
    Heard,        ///< These are the writes that the listener has heard.
    Unheard,      ///< These are all the changes in the time that the call took.
    FirstFormat,  ///< These are all up to the next checkpoint, and ignored data is missing from the trees.
    Planned,      ///< An `apply` or `undo` has set out to make them, and may have made any part.
  };
  int64_t order = 0;
  uint64_t number = 0;
  TreeEntry from = {};
  TreeEntry to = {};
  Certainty certainty = Certainty::Heard;
  Strings shared = {};                    ///< Somebody else has written these paths in the same moment.
  Strings lost = {};                      ///< What was there before was not kept.
  std::vector<ListedChange> listed = {};  ///< The first few changes.
  size_t count = 0;                       ///< How many there are.
};

class Checkpoints {
 public:
  explicit Checkpoints(Database& database) : database_(database) {}

  /// Oldest first.
  std::vector<Checkpoint> of(const std::string& session) const;
  /// 0 if that writer has none.
  uint64_t number_of(const std::string& session, const std::string& writer) const;
  bool has_any(const std::string& session) const;
  Strings sessions() const;
  /// Unless it has a number, it gets the next. Returns that.
  uint64_t add(const Checkpoint& checkpoint);
  void set_unfinished(const std::string& session, uint64_t number, const std::string& request);
  void remove(const std::string& session, uint64_t number);
  void remove_session(const std::string& session);

  /// Those of the checkpoints from `first` on, oldest first.
  std::vector<Segment> segments(const std::string& session, uint64_t first) const;
  /// With the session of each.
  std::vector<std::pair<std::string, Segment>> planned_segments() const;
  std::optional<Segment> latest_segment(const std::string& session) const;
  /// It replaces the one with the same order, and is the latest if it has none. Returns its order.
  int64_t put_segment(const std::string& session, const Segment& segment);
  /// The checkpoint goes with its last one.
  void remove_segment(const std::string& session, const Segment& segment);

 private:
  Database& database_;
};

}  // namespace cordon
