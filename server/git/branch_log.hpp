#pragma once

// Who has moved each of a repository's branches, and in which order. The agent can write all of git's own records, so
// this one is in Cordon's state, where the sessions of all the repository's checkouts share it.
//
// The invariant is that a tip is the human's only if no confined process can have run since the branches were last read
// in full. Each activity has a marker file, which its supervisor keeps locked. When the activity ends, or its marker is
// found unlocked, the marker is renamed to `unseen`. That goes only once the branches have been understood and stored.
// While there is a marker of either kind, every change is the agent's.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "git/branches.hpp"
#include "os/fd.hpp"
#include "os/reflect.hpp"

namespace cordon {

enum class Who { Human, Agent };
CORDON_WORDS(Who, "human", "agent")

struct Tip {
  Who who = Who::Agent;
  std::string branch;
  std::string commit;  ///< It is empty where the branch was deleted.
  CORDON_FIELDS(who, branch, commit)
};

/// A log that would grow beyond this starts again with every present tip as the agent's, and so does a damaged one.
constexpr size_t kMaxTips = 4096;

/// All but history() throw if Cordon's state cannot be written.
class BranchLog {
 public:
  /// The paths are resolved ones. The repository need not exist yet. If the project has had another repository before,
  /// the agent may have put this one in its place, so the next look counts as the agent's.
  BranchLog(const std::string& state, const std::string& project, std::string common_directory);

  /// Notes each branch whose tip differs from its last entry. While nothing changes it reads no file, and examines each
  /// loose branch once.
  void observe(Who who);
  /// Call it before anything confined starts. From then on, every look by any process counts as the agent's.
  void begin_activity();
  /// Call it once nothing confined is left. It observes as the agent.
  void end_activity();

  /// Oldest first. Empty if the log is damaged.
  std::vector<Tip> history() const;

 private:
  Fd lock() const;
  std::string log_file() const { return directory_ + "/log.json"; }
  std::string unseen_marker() const { return directory_ + "/unseen"; }
  bool sweep_activities() const;
  bool looks_unchanged() const;
  void look(Who who);
  void note(Who who, const Branches& branches) const;
  std::optional<std::vector<Tip>> load() const;
  void store(std::vector<Tip> tips) const;

  std::string repository_;
  std::string directory_;
  std::string marker_;
  Fd activity_;
  std::map<std::string, std::string> stamps_;  ///< They are those of the last look, or none if they prove nothing.
  std::optional<Branches> noted_;              ///< The log ended with these when it had `log_stamp_`.
  std::string log_stamp_;
};

}  // namespace cordon
