#pragma once

#include <mutex>
#include <set>

#include "policy/judge.hpp"
#include "session/directory.hpp"

namespace cordon {

/// Journals what the ceiling's files in audit mode would have refused, each thing once. Any thread may use it.
class CeilingAudit {
 public:
  using Ask = std::function<std::optional<Verdict>(const Policy&)>;

  explicit CeilingAudit(SessionDir session) : session_(std::move(session)) {}

  /// The agent does `action`, which `policy` allows. `ask` gives a policy's verdict on it, or its objection.
  void note(const Policy& policy, const std::string& action, const Ask& ask);
  void note(const Policy& policy, const Access& access, FileType type);
  /// What the session's profiles and grants open, whether or not the agent uses it.
  void note_rules(const Policy& policy);

  /// For what the human types. Throws if the ceiling objects.
  void require(const Policy& policy, const std::string& action, const Ask& ask);

 private:
  void write(const std::string& action, const std::string& rule, bool used);

  SessionDir session_;
  std::mutex mutex_;
  std::set<std::pair<std::string, bool>> written_;
};

}  // namespace cordon
