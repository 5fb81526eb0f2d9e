#pragma once

// A mount can guard only a file that exists. The monitor knows where the guarded files are, and moves away a guarded
// name that a confined process creates.

#include <map>
#include <memory>
#include <set>

#include "guard/active_policies.hpp"
#include "guard/closed_directories.hpp"
#include "guard/quarantine.hpp"
#include "os/file.hpp"
#include "os/watcher.hpp"
#include "policy/walk.hpp"

namespace cordon {

struct QuarantinedFile {
  std::string path;
  std::string why;
  std::string kept_at;  ///< It is empty if the file could not be moved.
};

struct MonitorFindings {
  std::vector<QuarantinedFile> quarantined;
  Strings repositories;  ///< Git directories under other names, such as bare ones, that have no rules yet.
  Strings checkouts;     ///< The tops of checkouts that have none yet.
  Strings instructions;  ///< Files such as CLAUDE.md that were seen.
  Strings renewed;       ///< Guarded files that appeared or were replaced. Running jobs have no mount on them.
};

enum class Thoroughness {
  EventsOnly,
  Thorough,  ///< It also looks at what no watcher reports.
};

/// Every guarded name that exists is in one of two sets. `present` has the user's, which mounts then guard. `vetted`
/// has the git files that the agent made, for as long as they are harmless. A name that fits neither goes into
/// quarantine. A socket or an empty directory does nothing by itself, and may be some session's placeholder, so it is
/// nobody's: whatever takes its place, or arrives in it, is judged anew.
class ProtectedPathMonitor {
 public:
  /// `markers` is for the watcher.
  ProtectedPathMonitor(std::string store, const std::string& markers)
      : store_(std::move(store)), watcher_(Watcher::Scope::Names, markers) {}

  int fd() const { return watcher_.fd(); }
  /// Where the watcher lags, has the next sweep see all that has happened so far.
  void catch_up() { watcher_.catch_up(); }
  MonitorFindings set_policy(PolicyPtr policy, const ActivePolicies& active);
  /// Catches up with the watcher.
  MonitorFindings sweep(const ActivePolicies& active, Thoroughness thoroughness);

  /// Makes the next sweep start from scratch, because what this one found could not be stored.
  void look_again() { findings_lost_ = true; }
  /// Accepts a guarded file as the user's.
  void adopt(const std::string& path);
  /// Guards an empty directory that jobs may have reached first.
  void adopt_vacant(const std::string& path);
  /// Cordon itself is removing this, so what comes next is no editor's save.
  void release(const std::string& path);

  /// Moves away what the agent has put in a place that was not guarded then.
  MonitorFindings take_away(const Strings& paths, const std::string& why, const ActivePolicies& active);

  /// It rises whenever a reference may have moved in some repository.
  uint64_t ref_changes() const { return ref_changes_; }
  /// Guarded files that exist.
  const std::set<std::string>& present() const { return present_; }
  /// Git files that the agent made and that are harmless so far.
  const std::set<std::string>& vetted() const { return vetted_; }
  /// Whether it has run out of watches, and scans on every call instead.
  bool scanning() const { return scanning_; }

 private:
  enum class Depth {
    All,
    Entries,  ///< This directory, and those below it that are not watched yet.
    IfNew,
  };
  void handle_as_of_then(const Watcher::Event& event);
  void handle(const Watcher::Event& event);
  void visit(const Walk& directory, Depth depth);
  void examine(const Walk& directory, const std::string& name, FileType type, Depth below);
  void note_repository(const Walk& directory);
  void note_checkout(const Walk& directory, FileType type_of_git);
  /// False if it was moved away.
  bool account_for(const Walk& file, FileType type);
  bool vet(const std::string& path, FileType type);
  bool account_for_vacancy(const std::string& directory, const std::string& path, FileType type);
  bool could_be_planted(const std::string& path, FileType type) const;
  bool presume_users(const Walk& file);
  void doubt(const std::string& directory);
  bool is_planted(const std::string& path, FileType type) const;

  void forget(const std::string& path);
  void quarantine(const std::string& path, const std::string& why);
  bool lists(const Walk& directory) const;

  std::string store_;
  PolicyPtr policy_;
  Watcher watcher_;
  LateWrites late_writes_;
  std::set<std::string> present_;
  std::set<std::string> vetted_;
  std::set<std::string> vacant_;
  ClosedDirectories closed_;
  std::map<std::string, uint64_t> vetted_inodes_;

  std::map<std::string, int64_t> just_left_;
  uint64_t ref_changes_ = 0;
  const Watcher::Event* arrival_ = nullptr;  ///< It is set while one is being handled.
  /// These are the user's on the word of the kernel, unless a later event says that their directory was brought in.
  std::set<std::string> presumed_;
  int64_t presumed_at_ns_ = 0;
  bool scanning_ = false;
  bool jobs_run_ = false;
  bool resisted_ = false;  ///< The running jobs have been stopped once, for keeping a file from the quarantine.
  bool with_patterns_ = true;
  bool findings_lost_ = false;
  bool interrupted_ = false;  ///< The last sweep threw, and lost events.

  const ActivePolicies* active_ = nullptr;  ///< It is set during a sweep.
  MonitorFindings sweep_;
};

}  // namespace cordon
