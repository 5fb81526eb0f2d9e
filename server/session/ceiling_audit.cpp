#include "session/ceiling_audit.hpp"

#include "os/error.hpp"
#include "policy/excess.hpp"
#include "session/journal.hpp"

namespace cordon {

void CeilingAudit::note(const Policy& policy, const std::string& action, const Ask& ask) {
  const auto verdict = policy.audited ? ask(*policy.audited) : std::nullopt;
  if (verdict && !verdict->allowed() && verdict->rule.tier == Tier::Ceiling) write(action, verdict->rule.text, true);
}

void CeilingAudit::note(const Policy& policy, const Access& access, FileType type) {
  const auto verdict = policy.audited ? excess_in(policy, *policy.audited, access, type) : std::nullopt;
  if (verdict) write(describe(access, policy.home), verdict->rule.text, true);
}

void CeilingAudit::note_rules(const Policy& policy) {
  if (!policy.audited) return;
  for (const auto& [what, rule] : find_excess(policy, *policy.audited)) write(what, rule, false);
}

void CeilingAudit::require(const Policy& policy, const std::string& action, const Ask& ask) {
  const auto objection = ask(policy);
  if (!objection) return note(policy, action, ask);
  journal_if_possible(session_, RefusalEvent{"user", RefusalKind::Command, action, objection->rule.text});
  reject("refused to {} ({})", action, objection->rule.text);
}

void CeilingAudit::write(const std::string& action, const std::string& rule, bool used) {
  // A build can write any number of files.
  constexpr size_t kMostEntries = 10'000;
  const std::lock_guard lock(mutex_);
  if (written_.size() > kMostEntries || !written_.emplace(action + rule, used).second) return;
  const bool is_last = written_.size() > kMostEntries;
  journal_if_possible(session_,
                      AuditEvent{is_last ? action + ", and more that is not journalled" : action, rule, used});
}

}  // namespace cordon
