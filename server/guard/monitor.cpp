#include "guard/monitor.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "git/vetting.hpp"
#include "guard/instructions.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

// Some editors save by moving a file away and creating a new one. Only the user can move a guarded file.
constexpr int64_t kSaveMs = 250;
// A watcher that lags has reported a change by then.
constexpr int64_t kLatestEventNs = 5'000'000'000;
// In a project as wide as the home, a full scan would take minutes.
constexpr size_t kWideProjectDepth = 3;

std::set<std::pair<std::string, Strings>> patterns_of(const Policy& policy) {
  std::set<std::pair<std::string, Strings>> patterns;
  for (const FileRule& rule : policy.files) {
    // In a layer a protected name is only marked, so it is first guarded when its directory becomes writable.
    if (!rule.pattern.empty() || rule.effect == Effect::Write) patterns.emplace(rule.path, rule.pattern);
  }
  return patterns;
}

Strings at_or_below(const std::set<std::string>& paths, const std::string& path) {
  Strings found;
  if (paths.contains(path)) found.push_back(path);
  const std::string prefix = join_path(path, "");
  for (auto at = paths.lower_bound(prefix); at != paths.end() && at->starts_with(prefix); ++at) found.push_back(*at);
  return found;
}

/// Below a granted directory, only checkouts are looked through to their ends.
bool is_too_deep_in_a_grant(const Policy& policy, const Walk& directory) {
  if (policy.granted.empty() || !directory.only_default_patterns_below()) return false;
  size_t depth = 0;
  for (std::string at = directory.path(); at != "/"; at = parent_of(at), ++depth) {
    const bool is_wide = within(policy.home, at);
    if (policy.checkouts.contains(at) && !is_wide) return false;
    if (policy.granted.contains(at)) return depth > kWideProjectDepth;
  }
  return policy.granted.contains("/") && depth > kWideProjectDepth;
}

/// `git init` finds out with such a symlink whether the file system has them, and removes it at once.
bool is_gits_trial(const std::string& path) {
  return wildcard_match("t??????", name_of(path)) &&
         is_one_of(link_target(open_directory(parent_of(path)).get(), name_of(path)), {"testing", ""});
}

enum class Stance { Unreachable, Allows, Forbids };

/// A git file counts as forbidden also where `policy` did not know of its repository yet.
Stance stance_on_creating(const Policy& policy, const std::string& path, FileType type, bool git_file) {
  const Walk parent = Walk::to(policy, parent_of(path));
  const Walk file = parent.into(name_of(path), type);
  if (type == FileType::Symlink && file.leads_to_protected() && parent.view() == View::Writable) return Stance::Forbids;
  if (file.view() == View::Writable) return git_file && file.guard() == nullptr ? Stance::Forbids : Stance::Allows;
  if (parent.view() != View::Writable) return Stance::Unreachable;
  // A new file that matches a hide pattern is the agent's own work, and is simply hidden from then on.
  return file.forbids_creation() ? Stance::Forbids : Stance::Allows;
}

}  // namespace

MonitorFindings ProtectedPathMonitor::set_policy(PolicyPtr policy, const ActivePolicies& active) {
  // Besides the named paths, only the directories at which a pattern or a writable tree has come need a new look.
  const auto before = policy_ ? patterns_of(*policy_) : decltype(patterns_of(*policy)){};
  std::set<std::string> starts;
  for (const auto& pattern : patterns_of(*policy)) {
    if (!before.contains(pattern)) starts.insert(pattern.first);
  }
  policy_ = std::move(policy);
  active_ = &active;
  arrival_ = nullptr;
  const bool was_interrupted = std::exchange(interrupted_, true);
  with_patterns_ = false;
  visit(Walk(*policy_), Depth::All);
  with_patterns_ = true;
  Strings visited;
  for (const auto& start : starts) {
    // A visit goes on to every rule's path below it.
    if (within_any(start, visited)) continue;
    visit(Walk::to(*policy_, start), Depth::All);
    visited.push_back(start);
  }
  interrupted_ = was_interrupted;
  return std::exchange(sweep_, {});
}

MonitorFindings ProtectedPathMonitor::sweep(const ActivePolicies& active, Thoroughness thoroughness) {
  const bool thorough = thoroughness == Thoroughness::Thorough;
  if (!policy_) return {};
  active_ = &active;
  arrival_ = nullptr;
  with_patterns_ = true;
  if (active.since_idle.empty()) vacant_.clear();
  jobs_run_ = !active.running.empty();
  resisted_ = resisted_ && jobs_run_;
  if (thorough) watcher_.catch_up();
  const int64_t drained_ns = now_ns();
  Watcher::Batch batch = watcher_.drain();
  if (batch.overflowed || scanning_)
    active.take_back(scanning_ ? Watcher::cause_of_no_room() : "files changed faster than Cordon could follow");
  batch.overflowed |= std::exchange(interrupted_, true);
  batch.overflowed |= std::exchange(findings_lost_, false);
  for (const auto& event : batch.events) handle_as_of_then(event);
  for (const auto& path : closed_.take_reopened(active)) visit(Walk::to(*policy_, path), Depth::All);
  if (batch.overflowed || scanning_) ++ref_changes_;
  if (batch.overflowed) doubt("/");
  if (batch.overflowed || (thorough && scanning_)) {
    for (const auto& path : Strings(present_.begin(), present_.end())) {
      if (!exists(path)) forget(path);
    }
    visit(Walk(*policy_), Depth::All);
    if (batch.overflowed) sweep_.renewed.assign(present_.begin(), present_.end());
  }
  if (thorough) {
    for (const auto& path : Strings(vetted_.begin(), vetted_.end())) vet(path, file_type(path));
    late_writes_.collect();
  }
  if (drained_ns - presumed_at_ns_ > kLatestEventNs) presumed_.clear();
  interrupted_ = false;
  std::erase_if(just_left_, [now = now_ms()](const auto& each) { return now - each.second > kSaveMs; });
  return std::exchange(sweep_, {});
}

// No command can set a change time, so that tells whether a late event is from a call that has ended since.
void ProtectedPathMonitor::handle_as_of_then(const Watcher::Event& event) {
  const ActivePolicies* const now = active_;
  if (!now->since_idle.empty() || now->earlier.policies.empty()) return handle(event);
  const int64_t changed = change_time_ns(cordon::examine(join_path(event.directory, event.name)));
  ActivePolicies then = *now;
  if (changed >= now->earlier.from_ns && changed < now->earlier.until_ns) then.since_idle = now->earlier.policies;
  active_ = &then;
  handle(event);
  active_ = now;
}

void ProtectedPathMonitor::handle(const Watcher::Event& event) {
  if (event.name.empty() || may_move_a_ref(event.directory, event.name)) ++ref_changes_;
  if (vetted_.contains(event.directory)) vet(event.directory, file_type(event.directory));
  if (event.name.empty()) {
    for (const auto* paths : {&present_, &vetted_}) {
      for (const auto& path : at_or_below(*paths, event.directory)) {
        if (!exists(path)) forget(path);
      }
    }
    visit(Walk::to(*policy_, event.directory), Depth::Entries);
    return;
  }
  const std::string path = join_path(event.directory, event.name);
  if (event.of_directory) active_->note_directory(path, event.change);
  if (event.change == Watcher::Change::Left) {
    forget(path);
  } else if (event.change == Watcher::Change::Arrived) {
    if (present_.contains(path)) sweep_.renewed.push_back(path);
    if (!event.made_in_place) doubt(path);
    arrival_ = &event;
    const FileType type = file_type(path);
    if (type == FileType::Missing && errno == EACCES && active_->is_lent(path)) closed_.note(event.directory);
    examine(Walk::to(*policy_, event.directory), event.name, type, Depth::All);
    arrival_ = nullptr;
  } else if (vetted_.contains(path)) {
    vet(path, file_type(path));
  } else if (is_instruction_file(*policy_, event.name)) {
    sweep_.instructions.push_back(path);
  }
}

bool ProtectedPathMonitor::lists(const Walk& directory) const {
  if (!with_patterns_ || !directory.searched_patterns_below() || directory.view() == View::Private) return false;
  if (directory.leads_to_protected() || vetted_.contains(directory.path()) || vacant_.contains(directory.path()))
    return true;
  if (is_too_deep_in_a_grant(*policy_, directory)) return false;
  if (!within(policy_->home, policy_->project)) return true;
  return components(directory.path()).size() <= components(policy_->project).size() + kWideProjectDepth;
}

void ProtectedPathMonitor::visit(const Walk& directory, Depth depth) {
  const bool listing = lists(directory);
  const Strings literals = listing ? Strings{} : directory.literals_below();
  if (!listing && literals.empty()) return;
  const std::string& path = directory.path();
  Fd opened;
  auto watch = Watcher::Added::New;
  // Watched before it is read, so that nothing arrives unseen in between.
  with_owner_access(path, [&] {
    opened = open_without_links(path, O_RDONLY | O_DIRECTORY);
    const auto extent = listing ? Watcher::Extent::Tree : Watcher::Extent::Alone;
    return opened && (watch = watcher_.add(opened.get(), path, extent)) != Watcher::Added::NoRoom;
  });
  if (!opened && (errno == EMFILE || errno == ENFILE)) fail_errno("cannot look into {}", escape_controls(path));
  if (!opened && errno == EACCES && active_->is_lent(path)) return closed_.note_unlisted(path, *active_);
  scanning_ = scanning_ || watch == Watcher::Added::NoRoom;
  if (depth == Depth::IfNew && watch == Watcher::Added::Known) return;
  const Depth below = depth == Depth::Entries ? Depth::IfNew : Depth::All;

  const auto entries = listing && opened ? list_directory(opened.get()) : std::vector<DirectoryEntry>{};
  opened.reset();
  for (const auto& entry : entries) examine(directory, entry.name, entry.type, below);
  for (const auto& name : literals) examine(directory, name, file_type(join_path(path, name)), below);
}

void ProtectedPathMonitor::examine(const Walk& directory, const std::string& name, FileType type, Depth below) {
  if (type == FileType::Missing) return;
  const Walk file = directory.into(name, type);
  if (type == FileType::Other && file.forbids_creation() && S_ISSOCK(cordon::examine(file.path()).st_mode)) return;
  if (vacant_.contains(directory.path()) && !account_for_vacancy(directory.path(), file.path(), type)) return;
  const bool redirects = type == FileType::Symlink && file.leads_to_protected() && !is_gits_trial(file.path());
  const bool is_guarded = file.guard() != nullptr && !file.guard()->left_to_kernel;
  if ((is_guarded || redirects) && !account_for(file, type)) return;
  if (directory.patterns_below() && is_one_of(policy_->key(name), {"HEAD", "head", "objects", "commondir"}))
    note_repository(directory);
  if (name == ".git" && directory.patterns_below()) note_checkout(directory, type);
  if (type != FileType::Directory && is_instruction_file(*policy_, name)) sweep_.instructions.push_back(file.path());
  if (type != FileType::Directory) return;
  visit(file, below);
}

void ProtectedPathMonitor::note_repository(const Walk& directory) {
  if (!is_git_directory(directory.path())) return;
  for (const char* name : {"config", "config.worktree", "hooks"}) {
    const FileType type = file_type(join_path(directory.path(), name));
    const Walk file = directory.into(name, type);
    if (file.guard() == nullptr) {
      sweep_.repositories.push_back(directory.path());
      return;
    }
    // Until now it may have passed for a branch.
    if (type != FileType::Missing) account_for(file, type);
  }
}

void ProtectedPathMonitor::note_checkout(const Walk& directory, FileType type_of_git) {
  const std::string& top = directory.path();
  if (policy_->checkouts.contains(top) || directory.view() != View::Writable) return;
  // Build tools clone what they depend on, and nobody works there.
  const Strings names = components(top.substr(directory.rights().write->path.size()));
  const auto is_rebuilt = [&](const std::string& pattern) {
    return std::any_of(names.begin(), names.end() - (names.empty() ? 0 : 1),
                       [&](const auto& name) { return wildcard_match(pattern, name); });
  };
  const Strings& rebuilt = toolchains().rebuilt;
  if (type_of_git != FileType::Directory || std::none_of(rebuilt.begin(), rebuilt.end(), is_rebuilt))
    sweep_.checkouts.push_back(top);
}

MonitorFindings ProtectedPathMonitor::take_away(const Strings& paths, const std::string& why,
                                                const ActivePolicies& active) {
  active_ = &active;
  for (const auto& path : paths) {
    release(path);
    quarantine(path, why);
  }
  return std::exchange(sweep_, {});
}

bool ProtectedPathMonitor::account_for(const Walk& file, FileType type) {
  const std::string& path = file.path();
  const bool by_content = file.guard() != nullptr && file.guard()->vetted && type != FileType::Symlink;
  if (type != FileType::Directory && vacant_.contains(path)) release(path);
  if (present_.contains(path) || (by_content && is_git_reference(path))) return true;
  if (just_left_.erase(path) > 0 || presume_users(file) || !is_planted(path, type)) {
    // Now, while it is clear whose change it is: after the next call it would pass for that call's.
    if (vetted_.contains(path)) return vet(path, type);
    const bool vacant = type == FileType::Directory && !active_->since_idle.empty() && list_names(path).empty();
    vacant ? adopt_vacant(path) : adopt(path);
    return true;
  }
  if (by_content) return vet(path, type);
  quarantine(path, file.guard() != nullptr ? file.guard()->origin.text
                   : file.in_repository()  ? "git would read and write through a symlink there"
                                           : "a symlink there would redirect protected files");
  return false;
}

bool ProtectedPathMonitor::account_for_vacancy(const std::string& directory, const std::string& path, FileType type) {
  if (type == FileType::Directory && list_names(path).empty()) {
    adopt_vacant(path);
    return true;
  }
  std::string top = directory;
  while (vacant_.contains(parent_of(top))) top = parent_of(top);
  if (!active_->is_cleared(path) && could_be_planted(top, FileType::Directory) && active_->suspects(path)) {
    quarantine(path, Walk::to(*policy_, directory).rights().write->origin.text);
    return false;
  }
  for (std::string at = directory; vacant_.erase(at) > 0;) at = parent_of(at);
  return true;
}

bool ProtectedPathMonitor::vet(const std::string& path, FileType type) {
  vetted_.erase(path);
  if (type == FileType::Missing) return false;
  const GitFinding finding = vet_git_file(*policy_, path);
  // The agent can change such a file in place, where no listener could be sure of it. A new file is a new name.
  const uint64_t inode = cordon::examine(path).st_ino;
  const auto last = vetted_inodes_.extract(path);
  const auto is_agents = [&](const std::string& harmful) {
    return (harmful == path && (!last || last.mapped() == inode)) || active_->suspects(harmful);
  };
  if (!finding.harmful.empty() &&
      (!could_be_planted(path, type) || std::none_of(finding.harmful.begin(), finding.harmful.end(), is_agents))) {
    adopt(path);
    return true;
  }
  const std::string rule = Walk::to(*policy_, path, Via::Command, type).rights().reason(Use::Write).origin.text;
  for (const auto& harmful : finding.harmful)
    quarantine(harmful, finding.detail.empty() ? rule : rule + ", and " + finding.detail);
  if (finding.harmless_part) {
    if (const Fd file = open_without_links(path, O_WRONLY | O_CREAT | O_EXCL, 0644))
      write_all(file.get(), *finding.harmless_part);
    if (!sweep_.quarantined.empty()) renew_quarantined(sweep_.quarantined.back().kept_at);
  }
  if (!exists(path)) return false;
  vetted_.insert(path);
  vetted_inodes_[path] = finding.harmful.empty() ? inode : cordon::examine(path).st_ino;
  return true;
}

bool ProtectedPathMonitor::presume_users(const Walk& file) {
  if (!active_->names_are_refused || arrival_ == nullptr) return false;
  const std::string& path = file.path();
  const FileRule* rule = file.guard();
  // The rules know only ASCII's two cases, and the file system takes other letters for those too.
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  const std::string below = within(path, policy_->project) ? path.substr(policy_->project.size()) : path;
  if (rule == nullptr || rule->vetted || rule->only_if_present || !std::all_of(below.begin(), below.end(), is_ascii) ||
      (!arrival_->made_in_place && path != join_path(arrival_->directory, arrival_->name)))
    return false;
  if (could_be_planted(path, file_type(path))) presumed_.insert(path);
  presumed_at_ns_ = now_ns();
  return true;
}

void ProtectedPathMonitor::doubt(const std::string& directory) {
  for (const auto& path : at_or_below(presumed_, directory)) {
    if (path == directory) continue;
    presumed_.erase(path);
    release(path);
  }
}

bool ProtectedPathMonitor::is_planted(const std::string& path, FileType type) const {
  return could_be_planted(path, type) && active_->suspects(path);
}

// Some call since the session was last idle could have made it against its policy, no running call may write it, and no
// write by a tool or a verb was expected.
bool ProtectedPathMonitor::could_be_planted(const std::string& path, FileType type) const {
  const Walk now = Walk::to(*policy_, path, Via::Command, type);
  const bool git_file = (now.guard() != nullptr && now.guard()->vetted && now.view() != View::Writable) ||
                        (type == FileType::Symlink && now.in_repository());
  const auto any = [&](const std::vector<PolicyPtr>& policies, Stance stance) {
    return std::any_of(policies.begin(), policies.end(), [&](const PolicyPtr& policy) {
      return stance_on_creating(*policy, path, type, git_file) == stance;
    });
  };
  return any(active_->since_idle, Stance::Forbids) && !any(active_->running, Stance::Allows) &&
         !active_->is_cleared(path);
}

void ProtectedPathMonitor::adopt(const std::string& path) {
  present_.insert(path);
  sweep_.renewed.push_back(path);
}

void ProtectedPathMonitor::adopt_vacant(const std::string& path) {
  if (vacant_.insert(path).second) adopt(path);
}

void ProtectedPathMonitor::release(const std::string& path) {
  for (auto* paths : {&present_, &vacant_}) {
    for (const auto& gone : at_or_below(*paths, path)) paths->erase(gone);
  }
}

void ProtectedPathMonitor::forget(const std::string& path) {
  // A placeholder may be back before its leaving is read.
  if (vacant_.contains(path) && file_type(path) == FileType::Directory) return;
  for (const auto& gone : at_or_below(present_, path)) {
    present_.erase(gone);
    if (vacant_.erase(gone) > 0) continue;
    // The agent can remove a file that was guarded only after its job began, so this is for the very name that left.
    if (gone == path) just_left_[gone] = now_ms();
  }
  for (const auto& gone : at_or_below(vetted_, path)) {
    // The harmless part that vet() put back is still the agent's, however late the event is read.
    if (gone == path && exists(gone)) continue;
    vetted_.erase(gone);
    vetted_inodes_.erase(gone);
  }
}

void ProtectedPathMonitor::quarantine(const std::string& path, const std::string& why) {
  try {
    const auto is_anothers = [](const std::string& each) { return cordon::examine(each).st_uid != geteuid(); };
    if (active_->is_lent(path) && exists(path) && (is_anothers(path) || is_anothers(parent_of(path))))
      active_->take_back(fmt::format("they have made the protected {} under another id", escape_controls(path)));
    const std::string kept_at = quarantine_file(store_, path, late_writes_);
    if (!kept_at.empty()) sweep_.quarantined.push_back({path, why, kept_at});
  } catch (const Error& error) {
    if (active_->is_lent(path))
      active_->take_back(fmt::format("the protected {} could not be moved", escape_controls(path)));
    // A job is locking it again and again. The sweep's failure stops the jobs, and the next sweep tries again.
    if (error.code == EPERM && jobs_run_ && !std::exchange(resisted_, true)) throw;
    sweep_.quarantined.push_back({path, why + "; " + error.what(), ""});
  }
}

}  // namespace cordon
