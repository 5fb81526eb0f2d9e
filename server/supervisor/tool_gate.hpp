#pragma once

#include "policy/judge.hpp"
#include "supervisor/claims.hpp"
#include "supervisor/keeper.hpp"

namespace cordon {

/// Judges the tools that run in the host. hooks/gate.hpp describes the requests.
class ToolGate {
 public:
  explicit ToolGate(Keeper& keeper) : keeper_(keeper) {}
  Json judge(const Json& request);
  /// Before or after the tool runs: did its path stay what it was when it was judged?
  Json recheck(const Json& request);

 private:
  struct Finding {
    Verdict verdict;
    std::string action;
    std::string kind;
    std::string target;
    Resolved resolved = {};
  };
  Finding judge_name(const Json& request, const Policy& policy) const;
  Finding judge_access(const std::string& kind, const std::string& target, const Policy& policy);

  Keeper& keeper_;
  Claims claims_;
};

}  // namespace cordon
