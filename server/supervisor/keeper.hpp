#pragma once

#include <map>
#include <memory>
#include <optional>

#include "git/discovery.hpp"
#include "guard/fingerprint.hpp"
#include "guard/monitor.hpp"
#include "os/process.hpp"
#include "sandbox/backend.hpp"
#include "session/directory.hpp"
#include "session/policy_source.hpp"
#include "supervisor/admission.hpp"
#include "supervisor/checkpointer.hpp"
#include "supervisor/egress.hpp"
#include "supervisor/explainer.hpp"
#include "supervisor/limiter.hpp"
#include "supervisor/signal_broker.hpp"
#include "supervisor/stand_ins.hpp"

namespace cordon {

/// A session's live state: its policy, its backend and its calls. It knows nothing of sockets.
class Keeper {
 public:
  Keeper(SessionDir session, boost::asio::io_context& io);

  const SessionDir& session() const { return session_; }
  const SessionState& record() const { return record_; }
  Backend& backend() { return *backend_; }
  const StandIns& stand_ins() const { return *stand_ins_; }
  Checkpointer& checkpointer() { return checkpointer_; }
  int monitor_fd() const { return monitor_.fd(); }
  SignalBroker* broker() { return broker_ ? &*broker_ : nullptr; }

  /// The policy as of now. Throws if it cannot be loaded: there is no falling back on an older one.
  const LoadedPolicy& current();
  void invalidate() { loaded_.valid_until = 0; }
  Survey survey();
  void spend(const Strings& once_grants);

  /// Returns the call's number and the answer that lets it confine itself.
  std::pair<CallId, Json> begin(const Json& request, const Progress::Report& report);
  void started(CallId id, std::vector<Fd> handles);
  /// With no status, the caller was killed. Returns what the caller should print.
  Strings end(CallId id, std::optional<int> status);
  /// Takes the values of the variables that begin() asked for.
  void load_secrets(const Vault::Variables& offered);
  /// Numbers and journals the refusals behind a command's errors, and returns their explanations.
  Strings explain(const FailedCommand& failed);
  /// The agent is about to take in content. Taints the session if the policy says so for this `source`.
  void take_in(const std::string& source, const std::string& what, const std::string& host = "");

  /// Rises with every call.
  uint64_t calls_begun() const { return calls_begun_; }
  /// Whether anything confined may be running.
  bool busy() const { return !calls_.empty(); }
  /// Once a call has had its answer: records what it changed.
  void checkpoint_after(const Progress::Report& report = {});
  /// Brings layers and copies of git's configuration up to date.
  void drain_events();
  /// The host is about to write this path with the policy's consent, or a verb with the human's.
  void clear_for_host(const std::string& path);

  void sweep(bool thorough);
  /// The work that no request prompts: expiry, jobs that have ended, servers that have started.
  void tick();
  /// Notices jobs that have ended.
  void settle();
  Json status();
  void stop_calls(const std::vector<CallId>& ids);
  /// Ends every job and removes the temp directory.
  void shut_down();
  bool is_live();

 private:
  struct Call {
    PolicyPtr policy;
    Strings grants;
    Fingerprints protected_files;
    int64_t began = now_ms();
    bool open = true;
    bool confined = false;
    bool holds_more = false;           ///< than the policy gives, for as long as it is open
    PolicyPtr withdrawn_by = nullptr;  ///< a later policy that takes its sockets away
    Strings unguarded = {};            ///< replaced before the call could be reached
    Strings notices = {};
  };

  Announce announcer();
  ActivePolicies active();
  void act_on(const MonitorFindings& sweep);
  void announce(const std::string& event, Json fields, const std::string& text);
  void guard_again(CallId id, Call& call);
  void make_placeholders();
  void reload();
  void note_repositories(const Strings& found);
  void update_egress();
  void enforce_limits(bool thorough);
  std::string report_limit(const std::string& limit);
  void tell_model(const std::string& text);
  void tell_other_sessions(const std::string& path, const std::string& text) const;

  SessionDir session_;
  SessionState record_;
  std::string record_stamp_;
  std::unique_ptr<Backend> backend_;
  std::optional<SignalBroker> broker_;
  std::optional<Egress> egress_;
  std::string spared_host_;
  std::optional<Limiter> limiter_;
  Admission admission_;
  LoadedPolicy loaded_;
  ProtectedPathMonitor monitor_;
  GitSetupWatch git_setup_{session_.load().project, session_.load().home};
  TypeCache types_;
  std::string helper_ = sibling_program("cordon-hook");
  std::optional<StandIns> stand_ins_;
  Checkpointer checkpointer_{session_, announcer()};

  std::map<CallId, Call> calls_;
  std::vector<CallId> finished_;
  std::vector<PolicyPtr> since_idle_;
  std::map<std::string, int64_t> cleared_;
  CallId last_call_ = 0;
  uint64_t calls_begun_ = 0;
  int64_t last_thorough_ = 0;
  Strings undelivered_;
  std::optional<Strings> ending_notices_;  ///< while a call is ending
};

}  // namespace cordon
