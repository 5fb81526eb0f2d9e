#pragma once

#include "listener/linux/git_runs.hpp"
#include "policy/places.hpp"

namespace cordon {

/// A write, and where its paths lead.
struct LocatedWrite {
  WriteCall call;
  Spot target;
  Spot source = {};  ///< Only a link and a rename have one.
  bool must_be_new = false;
  bool exchanges = false;  ///< The source gets the target's file.
  int directory = -1;      ///< The caller's descriptor that the target's path starts at, or AT_FDCWD.
};

/// Decides what becomes of one call's writes.
class Writes {
 public:
  Writes(const Listening& listening, Caller& caller) : listening_(listening), caller_(caller) {}

  /// Tells undo of it. `typed` is the path as the caller gave it.
  void announce(const LocatedWrite& write, const std::string& typed);
  WriteResult decide(LocatedWrite write);
  /// For a call that may make a name which the listener cannot know.
  WriteResult doubt();
  /// Some process of the call now reaches less than its mounts allow.
  void note_narrowing() { narrowed_ = true; }
  void tidy() { git_.forget_ended(); }

 private:
  struct Standing {
    PlaceWalk directory;
    PlaceWalk file;
  };
  Standing standing_of(const Spot& spot, FileType type);
  bool is_pinned(const std::string& path) const;
  bool is_for_supervisor(const Spot& spot, const Standing& standing, const WriteCall& call) const;
  bool is_refused(const Spot& spot, const Standing& standing, const WriteCall& call) const;

  WriteResult dispatch(LocatedWrite& write, bool by_git);
  WriteResult ask_supervisor(LocatedWrite& write);
  WriteResult let_go_on(LocatedWrite& write, const Standing& standing);
  WriteResult refuse(const LocatedWrite& write, const Spot& spot, bool by_git, WriteResult result);
  WriteResult fail_with(int error);
  WriteResult take_back(const WriteCall& undo);

  const Listening& listening_;
  Caller& caller_;
  GitRuns git_;
  std::optional<PlaceWalk> last_directory_;
  std::set<std::string> reported_;
  bool narrowed_ = false;
};

}  // namespace cordon
