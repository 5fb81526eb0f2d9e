#pragma once

// The store, with the project as it is now in it. Whoever is about to add a checkpoint begins with this.

#include "session/directory.hpp"
#include "workspace/undo/project_watch.hpp"

namespace cordon {

/// The directories that a session's checkpoints cover. Empty if the project holds the home.
Strings checkpoint_roots(const SessionState& record);
/// Reads only the list, and waits for nobody.
std::vector<Checkpoint> list_checkpoints(const SessionDir& session, const std::string& project);
/// Where its supervisor keeps its marks. The file outlasts only one that was killed.
inline std::string mark_log_of(const SessionDir& session) { return session.file("touched"); }
/// Whether a supervisor has left changes that no checkpoint has yet.
bool has_unrecorded_changes(const SessionDir& session);
bool has_calls_to_undo(const SessionDir& session, const std::string& project);

/// What a supervisor carries from one look to the next.
struct Watching {
  ProjectWatch watch;
  int64_t started = 0;
  std::string store_version = {};  ///< What History::version() was at the last checkpoint.
};

/// Waits for the store, heals it, scans the project, and records what killed supervisors and verbs have left.
class History {
 public:
  History(const SessionDir& session, const SessionState& record, Progress& progress, Watching* watching = nullptr);

  Store& store() const { return *store_; }
  const ScanResult& scan() const { return scan_; }
  const TreeEntry& present() const { return scan_.top; }
  /// What healing has cost, in words. Empty if there was no need.
  const std::string& damage() const { return damage_; }
  /// It changes when the store forgets what scans have put there.
  std::string version() const;

  /// Also prunes, if the store has grown enough for that.
  void commit();

 private:
  void look(Progress& progress, Watching* watching);
  void recover_sessions(bool also_own);
  void recover_verbs();

  SessionDir session_;
  SessionState record_;
  std::string directory_;
  std::unique_ptr<Store> store_;
  ScanResult scan_;
  std::string damage_;
  std::vector<SessionDir> recovered_;
  uint64_t counted_bytes_ = 0;
};

/// Frees what is beyond the user's limit, and what belongs to sessions that are gone.
void prune_checkpoints(Store& store, const std::string& state, const std::string& config);

}  // namespace cordon
