#pragma once

// The checkpoints of one project. Its sessions share the objects, and each has its own list.

#include <optional>
#include <vector>

#include "session/directory.hpp"
#include "workspace/undo/scanner.hpp"

namespace cordon {

struct Checkpoint {
  uint64_t number = 0;
  int64_t time = 0;
  TreeEntry top;
  std::string before;  ///< What changed the project next.
};

/// The directories that a session's checkpoints cover. Empty if the project holds the home.
Strings checkpoint_roots(const SessionState& record);
/// Reads only the list, and creates nothing.
std::vector<Checkpoint> list_checkpoints(const SessionDir& session, const std::string& project);

class History {
 public:
  History(const SessionDir& session, const SessionState& record, Upkeep upkeep);

  bool may_have_changed(const Strings& roots) { return scanner_.may_have_changed(roots); }
  /// Records the project as it is now. If that differs from the last record, and there is a `cause`, the last one
  /// joins the list. Returns the paths that could not be kept.
  Strings record(const Strings& roots, const std::string& cause, Progress& progress);
  /// Puts the latest record on the list, and returns its number.
  uint64_t list_latest(const std::string& before);
  const TreeEntry& latest() const { return scanner_.state().top; }
  /// After a session that ended in order, whatever changes next is not its doing.
  void close();

  /// Keeps the objects from being pruned.
  Fd hold() const;
  const ObjectStore& objects() const { return objects_; }
  std::string file(std::string_view name) const;
  bool out_of_watches() const { return scanner_.out_of_watches(); }

 private:
  uint64_t append(const TreeEntry& top, const std::string& before);
  bool matters(const TreeEntry& from, const TreeEntry& to) const;
  void note_growth(uint64_t bytes);

  SessionDir session_;
  SessionState record_;
  Upkeep upkeep_;
  std::string store_;
  ObjectStore objects_;
  IgnoreRules rules_;
  Scanner scanner_;
  std::string latest_stamp_;
};

}  // namespace cordon
