#include "supervisor/git_upkeep.hpp"

#include "git/checkout.hpp"
#include "os/error.hpp"
#include "policy/judge.hpp"

namespace cordon {

GitUpkeep::GitUpkeep(const SessionDir& session, const SessionState& record, const Capabilities& can, Notifier& notifier)
    : notifier_(notifier), mirrors_(can.mounts_files), configs_(record.temp, session.file("held")) {
  const std::string checkout = checkout_of(record.project, record.home);
  if (!checkout.empty() && can.guards_inside_writable) drift_.emplace(checkout, session.directory());
}

void GitUpkeep::add_to(Survey& survey, const Policy& policy) {
  if (!mirrors_) return;
  for (const auto& [path, type] : survey.files) {
    if (type != FileType::File || !path.ends_with("/config") || !takes_harmless_changes(policy, path)) continue;
    if (auto link = configs_.link_for(path); !link.empty()) survey.redirected_files[path] = std::move(link);
  }
}

void GitUpkeep::drain_events(const Policy& policy, const std::set<std::string>& guarded) {
  for (const auto& refusal : configs_.sync(policy)) {
    const std::string path = display_path(policy, refusal.file);
    const std::string rule =
        fmt::format("only harmless keys reach git's configuration, and not {}", join(refusal.keys, ", "));
    notifier_.announce(HeldEvent{refusal.file, rule, refusal.kept_at},
                       fmt::format("kept a change out of {}: {}. To accept it, the user can type: /cordon:apply {}",
                                   path, rule, path));
  }

  const Strings behind = drift_ ? drift_->look(policy, guarded) : Strings{};
  if (behind.empty()) return;
  const std::string place = Walk::to(policy, behind.front(), Via::Command, FileType::File).marked_at();
  notifier_.announce(
      DriftEvent{behind},
      fmt::format("git could not update the protected {}, so the checkout differs there from what git expects. To "
                  "mend it, the user can type: /cordon:allow write {} --once; then restore those files with git",
                  display_paths(policy, behind), display_path(policy, place)));
}

}  // namespace cordon
