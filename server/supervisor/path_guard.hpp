#pragma once

#include "git/discovery.hpp"
#include "guard/instructions.hpp"
#include "guard/monitor.hpp"
#include "os/platform.hpp"
#include "sandbox/survey.hpp"
#include "session/host_settings.hpp"
#include "supervisor/loan_watch.hpp"
#include "supervisor/notifier.hpp"
#include "supervisor/policy_cache.hpp"

namespace cordon {

/// Keeps protected paths guarded while files come and go. What calls for new rules invalidates the cache.
class PathGuard {
 public:
  PathGuard(asio::io_context& io, PolicyCache& cache, CallTable& calls, Backend& backend, Notifier& notifier);

  const ProtectedPathMonitor& monitor() const { return monitor_; }
  void set_policy(PolicyPtr policy);
  void catch_up() { monitor_.catch_up(); }
  /// Has the next sweep look at everything.
  void look_again() { monitor_.look_again(); }
  /// Stops all jobs, and throws, if the project cannot be checked.
  void sweep(Thoroughness thoroughness);
  /// Whether a sweep has found something that the monitor's policy has no rules for yet.
  bool needs_new_rules() const { return needs_new_rules_; }
  /// A thorough sweep is due every two seconds.
  Thoroughness due() const;
  /// Adds rules for what git's set-up and the host's settings have come to point at.
  void follow_settings();
  const HostSettingsWatch& host_settings() const { return host_settings_; }

  /// A file tool is about to write this path with the policy's consent, or a verb with the human's.
  void expect_write(const std::string& path);
  /// A file tool is about to write this path, which may make it part of a repository.
  void expect_tool(const std::string& path);
  void tool_finished(const std::string& path);
  /// Cordon has just made an empty directory or a socket at this protected path.
  void note_placeholder(const std::string& path);
  /// Cordon has just written this protected path, while nothing confined ran.
  void adopt(const std::string& path) { monitor_.adopt(path); }
  /// Cordon is removing this protected path.
  void release(const std::string& path) { monitor_.release(path); }
  const std::shared_ptr<Ledger>& ledger() const { return ledger_; }
  /// Creates the empty directories that a mount has to guard.
  void make_placeholders();
  /// Brings a running call's guards up to date, or stops it.
  void guard_again(CallId id, Call& call);
  /// The same for paths that the call's own policy leaves open.
  void guard_by_latest_rules(CallId id, const Strings& paths);
  void quarantine(const Strings& paths, const std::string& why) { act_on(monitor_.take_away(paths, why, active())); }
  Survey survey();
  Guards guards() { return {*cache_.loaded().policy, survey(), monitor_.vetted()}; }

  LoanWatch& loans() { return loans_; }
  /// The container engine has ended.
  void loans_ended();

 private:
  ActivePolicies active();
  void act_on(const MonitorFindings& findings);
  void announce_quarantined(const QuarantinedFile& file);
  void announce_changed_files();
  void note_repositories(const MonitorFindings& found);
  void check_instructions();
  void check_loans();
  void stop_unguarded(CallId id, const Error& error);

  asio::io_context& io_;
  PolicyCache& cache_;
  CallTable& calls_;
  Backend& backend_;
  Notifier& notifier_;
  ProtectedPathMonitor monitor_;
  GitSetupWatch git_setup_;
  HostSettingsWatch host_settings_;
  PolicyPtr policy_;
  InstructionWatch instructions_;
  std::set<std::string> unfinished_tools_;  ///< A tool can wait for the human's answer for any length of time.
  Surveyor surveyor_;
  std::shared_ptr<Ledger> ledger_ = std::make_shared<Ledger>(has_left_system_call, user_time_ms);
  std::map<std::string, int64_t> expected_;
  std::map<std::string, int64_t> tool_writes_;
  int64_t last_thorough_ = 0;
  bool needs_new_rules_ = false;
  LoanWatch loans_;
};

}  // namespace cordon
