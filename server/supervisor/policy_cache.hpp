#pragma once

#include "os/lookout.hpp"
#include "session/directory.hpp"
#include "session/policy_source.hpp"

namespace cordon {

/// The session's record, and the policy that was last compiled from it.
class PolicyCache {
 public:
  explicit PolicyCache(SessionDir session) : session_(std::move(session)), record_(session_.load()) {}

  const SessionDir& session() const { return session_; }
  const SessionState& record() const { return record_; }
  /// Its policy is null before the first load(). LivePolicy::current() has the one that is in force now.
  const LoadedPolicy& loaded() const { return loaded_; }

  bool is_stale();
  /// Whether it is known to be stale without a look at any file.
  bool is_invalidated() const { return loaded_.valid_until == 0; }
  void invalidate() { loaded_.valid_until = 0; }
  void load();
  /// The policy that the first load() will find, if nothing changes until then. It is not in force.
  PolicyPtr load_early();

  /// Changes the stored record, which makes the policy stale.
  void update(const std::function<void(SessionState&)>& change);
  void spend(const Strings& once_grants);
  /// Reads the record again if it has changed. If it is damaged, the last one stays.
  void glance_at_record();

 private:
  LoadedPolicy compile();

  SessionDir session_;
  SessionState record_;
  std::string stamp_;
  LoadedPolicy loaded_;
  std::optional<LoadedPolicy> early_;
  Lookout lookout_{Lookout::Aspect::Contents};
};

}  // namespace cordon
