#include "supervisor/git_upkeep.hpp"

#include "git/checkout.hpp"
#include "os/error.hpp"
#include "policy/judge.hpp"
#include "policy/objections.hpp"

namespace cordon {

GitUpkeep::GitUpkeep(const SessionState& record, const Capabilities& can, Notifier& notifier) : notifier_(notifier) {
  const std::string checkout = checkout_of(record.project, record.home);
  if (!checkout.empty() && can.wraps_git()) drift_.emplace(checkout);
}

void GitUpkeep::drain_events(const Policy& policy, const std::set<std::string>& guarded) {
  const Strings behind = drift_ ? drift_->look(policy, guarded) : Strings{};
  if (behind.empty()) return;
  const std::string place = Walk::to(policy, behind.front(), Via::Command, FileType::File).marked_at();
  const std::string way_on =
      ceiling_on_grant(policy, WriteFile{place})
          ? "restore those files with git in a terminal"
          : "type: /cordon:allow write " + display_path(policy, place) + " --once; then restore those files with git";
  notifier_.announce(
      DriftEvent{behind},
      fmt::format("git could not update the protected {}, so the checkout differs there from what git expects. To "
                  "mend it, the user can {}",
                  display_paths(policy, behind), way_on));
}

}  // namespace cordon
