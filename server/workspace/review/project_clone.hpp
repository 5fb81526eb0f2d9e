#pragma once

// Without an overlay, commands under review work in a clone of the project. It shows what an overlay would: the layer's
// version of each name, or else the real one. What commands change in it is copied into the layer, so `diff`, `apply`
// and `discard` know nothing of it.

#include <set>

#include "os/progress.hpp"
#include "os/watcher.hpp"
#include "policy/walk.hpp"
#include "workspace/review/clone_copier.hpp"
#include "workspace/review/clone_manifest.hpp"
#include "workspace/review/layer.hpp"

namespace cordon {

bool works_in_clone(const Policy& policy);
/// It holds the clone, and what is needed to make it.
std::string clone_directory(const SessionDir& session, const std::string& project);
std::string clone_path(const SessionDir& session, const std::string& project);
bool has_clone(const SessionDir& session);
/// Whether the session has a clone that no supervisor looks after, and which may have changes that the layer lacks.
bool has_left_a_clone(const SessionDir& session);
/// Brings such changes into the layer, and removes the clone.
void close_left_clone(const SessionDir& session, const PolicyPtr& policy, Progress& progress);

/// Invariant: a name whose copy differs from the manifest has been changed by the agent, and is never overwritten.
/// One thread at a time may use it.
class ProjectClone {
 public:
  struct Round {
    bool took_changes = false;
    Strings problems;  ///< Each is reported once.
  };
  enum class Look { AtEvents, AtEverything };

  /// Takes up the session's clone, or begins one. Throws if the project is too large.
  ProjectClone(const SessionDir& session, const std::string& project, Fd claim);
  /// Invalid if somebody else has the session's clone.
  static Fd claim(const SessionDir& session, Lock kind);

  /// Copies the agent's changes into the layer, and then all others into the clone.
  Round sync(const PolicyPtr& policy, Look look, Progress& progress);
  /// Syncs, and removes the clone unless it has something that the layer could not take.
  Round close(const PolicyPtr& policy, Progress& progress);

 private:
  struct Touched;
  struct Directory;
  struct Name;

  void begin_afresh();
  std::string key(const std::string& name) const;
  Touched drain_events();
  void visit(Directory& directory, const Touched& touched);
  void settle(Directory& parent, const std::string& name, const Touched& touched);
  void descend(Name& at, const Touched& touched);
  void take(Name& at);
  int64_t held_since(const std::string& path);
  int64_t seen_until(const std::string& directory);
  void note_base(const Name& at);
  void provide(Name& at);

  Fd claim_;
  std::string project_;
  std::string directory_;
  std::string root_;
  std::string manifest_file_;
  Layer layer_;
  CloneCopier to_clone_;
  CloneCopier to_layer_;
  CloneManifest manifest_;
  Watcher watcher_;
  PolicyPtr policy_;
  bool folds_case_;
  bool trusts_events_ = false;
  bool has_room_to_watch_ = true;
  std::set<std::string> troubled_;  ///< These names are tried again in each round.
  std::set<std::string> told_of_;
  bool lacks_changes_ = false;  ///< The layer could not take one in this round.
  std::optional<Bases> bases_;  ///< They are read at most once in a round.
  Round round_;
  Progress* progress_ = nullptr;
};

}  // namespace cordon
