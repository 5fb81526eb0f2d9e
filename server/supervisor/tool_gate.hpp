#pragma once

#include "guard/path_swaps.hpp"
#include "policy/judge.hpp"
#include "supervisor/keeper.hpp"

namespace cordon {

/// Judges the tools that run in the host. hooks/gate.hpp describes the requests.
class ToolGate {
 public:
  explicit ToolGate(Keeper& keeper) : keeper_(keeper) {}
  Json judge(const Json& request, const Progress::Report& report);
  /// Before or after the tool runs: did its path stay what it was when it was judged?
  Json recheck(const Json& request);

 private:
  struct Finding {
    Verdict verdict;
    std::string action;
    std::string kind;
    std::string target;
    Resolved resolved = {};
    bool elsewhere = false;  ///< the sandbox has its own version, which the tool would not see
  };
  Finding judge_name(const Json& request, const Policy& policy) const;
  Finding judge_access(const std::string& kind, const std::string& target, const Policy& policy);

  Finding judge_path(const std::string& kind, const std::string& target, const Policy& policy);
  void judge_tree(Finding& finding, bool with_contents, const Policy& policy);
  /// The refusal, if the host's own tool would not see or do what the sandbox's would.
  std::optional<Json> refuse_other_view(const Json& request, const Finding& access, const Policy& policy);
  void take_in(const Json& request, const Finding& access, const Policy& policy);

  Keeper& keeper_;
  std::deque<std::string> staged_;  ///< the latest calls whose file was copied for them
  PathSwapDetector claims_;
};

}  // namespace cordon
