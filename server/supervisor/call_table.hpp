#pragma once

#include <map>
#include <set>

#include "guard/fingerprint.hpp"
#include "guard/monitor.hpp"
#include "listener/listener.hpp"
#include "loop/asio.hpp"
#include "os/process.hpp"
#include "sandbox/backend.hpp"
#include "workspace/undo/marks.hpp"

namespace cordon {

/// A call, from its permit until its last process has ended.
struct Call {
  PolicyPtr policy;
  std::vector<Access> grants = {};
  Fingerprints protected_files = {};
  int64_t began = now_ms();
  bool open = true;                  ///< Its caller still waits for the command.
  bool confined = false;             ///< Its mounts are in place.
  bool holds_more = false;           ///< While it is open, it may do more than the policy allows now.
  PolicyPtr withdrawn_by = nullptr;  ///< A later policy that takes its sockets away.
  Strings unguarded = {};            ///< These files were replaced before the call could be reached.
  Strings notices = {};
  std::string directory = {};
  Pins pins = nullptr;
  WriterPtr writer = nullptr;
  std::shared_ptr<Listening> listening = nullptr;
  std::map<std::string, ino_t> shown = {};  ///< For each place, the own version that it sees, with 0 for a deletion.
  std::vector<std::pair<std::string, std::string>> refused =
      {};  ///< The paths of refused writes, and their explanations.
};

enum class Activity { Idle, JobsRemain, CallsOpen };

/// Which calls there are, and which of them may still have processes.
class CallTable {
 public:
  CallTable(Backend& backend, CallId last) : backend_(backend), last_(last) {}

  /// A call counts as open for as long as the result lasts, although it has no permit yet.
  std::shared_ptr<void> note_starting();
  CallId next_id() { return ++last_; }
  Call& add(CallId id, Call call);
  std::map<CallId, Call>& all() { return calls_; }

  CallId latest_id() const { return last_; }
  /// Rises with every call that is asked for, even one that is refused.
  uint64_t begun() const { return begun_; }
  /// Whether anything confined may be running.
  bool busy() const { return !calls_.empty(); }
  /// Whether some caller waits for a command that has its permit.
  bool any_open() const { return open_count() > 0; }
  Activity activity() const;
  /// A call is starting that has no listener.
  void note_unheard() { unheard_ = true; }
  /// Whether there has been such a call since the session was last idle.
  bool has_unheard() const { return unheard_; }
  ActivePolicies active_policies() const;
  std::vector<JobStatus> jobs(const PolicyPtr& current);

  struct Census {
    bool idle = false;
    std::optional<std::set<CallId>> with_jobs = {};  ///< It is empty if the listing was unclear.
  };
  Census take_census();
  /// Drops the calls that the census found over. Nothing may have been awaited in between.
  void retire(const Census& census);

  /// False if they had no process left.
  bool kill_jobs(const std::vector<CallId>& ids);
  /// Kills again and again, because a job can fork between the listing and the signal.
  Async<> stop(std::vector<CallId> ids);

 private:
  size_t open_count() const;

  Backend& backend_;
  std::map<CallId, Call> calls_;
  std::vector<PolicyPtr> since_idle_;
  int64_t busy_since_ns_ = 0;
  ActivePolicies::Earlier earlier_;
  std::shared_ptr<void> starting_ = std::make_shared<int>();
  CallId last_;
  uint64_t begun_ = 0;
  bool unheard_ = false;
};

}  // namespace cordon
