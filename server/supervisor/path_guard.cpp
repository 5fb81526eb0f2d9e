#include "supervisor/path_guard.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "git/names.hpp"
#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "policy/places.hpp"

namespace cordon {
namespace {

constexpr int64_t kExpectedMs = 10'000;
constexpr int64_t kThoroughEveryMs = 2000;

}  // namespace

PathGuard::PathGuard(asio::io_context& io, PolicyCache& cache, CallTable& calls, Backend& backend, Notifier& notifier)
    : io_(io),
      cache_(cache),
      calls_(calls),
      backend_(backend),
      notifier_(notifier),
      monitor_(cache.session().file("held"), cache.session().file("markers/guard")),
      git_setup_(cache.record().project, cache.record().home,
                 global_git_configs(cache.record().home, cache.record().moves())),
      instructions_(cache.session().file("held")) {}

void PathGuard::set_policy(PolicyPtr policy) {
  // The rules may hide what the human's own imports lead to, so what has changed under the old ones is judged first.
  check_instructions();
  const MonitorFindings found = monitor_.set_policy(policy, active());
  needs_new_rules_ = false;
  act_on(found);
  check_loans();
  policy_ = std::move(policy);
  instructions_.accept_all(*policy_);
}

void PathGuard::expect_write(const std::string& path) { expected_[path] = now_ms() + kExpectedMs; }

void PathGuard::expect_tool(const std::string& path) {
  ledger_->expect_from_outside(path);
  tool_writes_[path] = now_ms() + kExpectedMs;
  unfinished_tools_.insert(path);
}

void PathGuard::tool_finished(const std::string& path) {
  catch_up();
  sweep(monitor_.scanning() ? Thoroughness::Thorough : Thoroughness::EventsOnly);
  check_instructions();
  unfinished_tools_.erase(path);
  ledger_->finish_from_outside(path);
}

void PathGuard::note_placeholder(const std::string& path) {
  if (file_type(path) != FileType::Directory) return release(path);
  monitor_.adopt_vacant(path);
  sweep(Thoroughness::EventsOnly);
}

ActivePolicies PathGuard::active() {
  ActivePolicies active = calls_.active_policies();
  for (auto* paths : {&expected_, &tool_writes_})
    std::erase_if(*paths, [now = now_ms()](const auto& each) { return each.second < now; });
  for (const auto& [path, until] : expected_) active.cleared.push_back(path);
  active.names_are_refused = backend_.capabilities().guards_new_names;
  if (!calls_.has_unheard() && backend_.capabilities().sees_writes) {
    active.suspects = [this](const std::string& path) {
      const auto is_beside = [&](const auto& written) { return within(written.first, parent_of(path)); };
      const bool by_tool =
          is_git_control_name(name_of(path)) && std::any_of(tool_writes_.begin(), tool_writes_.end(), is_beside);
      return by_tool || ledger_->suspects(path);
    };
  }
  loans_.add_to(active, policy_);
  return active;
}

void PathGuard::loans_ended() {
  if (!loans_.end()) return;
  monitor_.look_again();
  asio::post(io_, [this] { logging_failure([this] { sweep(Thoroughness::Thorough); }); });
}

void PathGuard::check_loans() {
  loans_.check([this] { return guards(); });
}

Thoroughness PathGuard::due() const {
  return now_ms() - last_thorough_ > kThoroughEveryMs ? Thoroughness::Thorough : Thoroughness::EventsOnly;
}

void PathGuard::sweep(Thoroughness thoroughness) {
  try {
    const size_t vetted = monitor_.vetted().size();
    MonitorFindings found;
    const bool more_is_lent = loans_.around([&] { found = monitor_.sweep(active(), thoroughness); });
    if (more_is_lent || thoroughness == Thoroughness::Thorough || !found.renewed.empty() ||
        monitor_.vetted().size() != vetted)
      check_loans();
    // Rules follow symlinks when they are compiled.
    for (const auto& path : found.renewed) {
      if (file_type(path) == FileType::Symlink) cache_.invalidate();
    }
    act_on(found);
    if (thoroughness == Thoroughness::Thorough || !calls_.busy() || !found.instructions.empty()) check_instructions();
  } catch (const Error& error) {
    loans_.stop(std::string("the project could not be checked: ") + error.what());
    if (!calls_.busy() || backend_.idle()) throw;
    // Jobs must not go on where nobody sees what they leave behind.
    backend_.signal_all(SIGKILL);
    notifier_.announce(
        StoppedEvent{calls_.latest_id(), error.what()},
        fmt::format("stopped the session's jobs, because the project could not be checked: {}", error.what()));
    throw;
  }
  if (thoroughness == Thoroughness::EventsOnly) return;
  last_thorough_ = now_ms();
  announce_changed_files();
}

void PathGuard::check_instructions() {
  if (!policy_) return;
  const auto is_agents = [this](const std::string& path, FileType type) {
    const ActivePolicies now = active();
    // Nothing tells who has changed a file in place.
    return unfinished_tools_.contains(path) ||
           ((!calls_.active_policies().since_idle.empty() || now.is_lent(path)) && !now.is_cleared(path) &&
            (type != FileType::Symlink || now.suspects(path) || !is_instruction_file(*policy_, name_of(path))));
  };
  for (const QuarantinedFile& file : instructions_.check(*policy_, is_agents)) announce_quarantined(file);
}

void PathGuard::announce_changed_files() {
  Strings changed;
  for (auto& [id, call] : calls_.all()) {
    for (const auto& path : changed_since(*call.policy, call.protected_files)) add_once(changed, path);
  }
  for (const auto& path : changed) {
    notifier_.announce(
        ChangedEvent{path},
        fmt::format("the protected {} changed while a command ran, and this backend cannot prevent that. Check it "
                    "before anything outside the sandbox uses it",
                    display_path(*cache_.loaded().policy, path)));
  }
}

void PathGuard::act_on(const MonitorFindings& findings) {
  for (const QuarantinedFile& file : findings.quarantined) announce_quarantined(file);
  for (auto& [id, call] : calls_.all()) {
    call.unguarded.insert(call.unguarded.end(), findings.renewed.begin(), findings.renewed.end());
    guard_again(id, call);
  }
  instructions_.add(findings.instructions);
  note_repositories(findings);
}

void PathGuard::announce_quarantined(const QuarantinedFile& file) {
  const Policy& policy = *cache_.loaded().policy;
  const std::string path = display_path(policy, file.path);
  std::string text = file.kept_at.empty()
                         ? fmt::format("could not take away the new {} ({}); remove it by hand", path, file.why)
                         : fmt::format("took away the new {} ({}); it is kept at {}", path, file.why,
                                       display_path(policy, file.kept_at));
  if (name_of(file.kept_at) == "content")
    text += ". If it is the user's, or wanted, this puts it back: /cordon:apply " + typed_path(policy, file.path);
  notifier_.announce(HeldEvent{file.path, file.why, file.kept_at}, text);
  notifier_.tell_other_sessions(file.path, text);
}

void PathGuard::note_repositories(const MonitorFindings& found) {
  const Strings& known = cache_.record().repositories;
  const auto is_known = [&](const auto& path) { return std::count(known.begin(), known.end(), path) > 0; };
  if (found.checkouts.empty() && std::all_of(found.repositories.begin(), found.repositories.end(), is_known)) return;
  needs_new_rules_ = true;
  try {
    cache_.update([&](SessionState& record) {
      std::erase_if(record.repositories, [](const auto& path) { return !exists(path); });
      for (const auto& path : found.repositories) add_once(record.repositories, path);
      std::erase_if(record.checkouts, [](const auto& path) { return !exists(path + "/.git"); });
      for (const auto& path : found.checkouts) add_once(record.checkouts, path);
    });
  } catch (const Error&) {
    // The next call has to find them again, and is refused in turn.
    monitor_.look_again();
    throw;
  }
}

void PathGuard::follow_settings() {
  auto rules = git_setup_.missing_rules(cache_.record().rules, monitor_.present(), policy_->checkouts);
  for (BuiltinRule& rule : host_settings_.missing_rules(cache_.record())) rules.push_back(std::move(rule));
  if (rules.empty()) return;
  cache_.update([&](SessionState& record) {
    for (const auto& rule : rules) record.add_rule(rule);
  });
}

void PathGuard::guard_again(CallId id, Call& call) {
  if (!call.confined || call.unguarded.empty()) return;
  try {
    const Strings paths = std::exchange(call.unguarded, {});
    for (const auto& path : paths) call.shown.erase(path);
    backend_.guard_again(id, *call.policy, paths);
    // The call's policy does not know of a repository that the user has brought in since.
    const Policy& latest = *cache_.loaded().policy;
    Strings unknown;
    std::copy_if(paths.begin(), paths.end(), std::back_inserter(unknown), [&](const std::string& path) {
      const Walk then = Walk::to(*call.policy, path, Via::Command, FileType::File);
      return then.guard() == nullptr && then.rights().write->path != path && is_vetted_place(latest, path);
    });
    backend_.guard_again(id, latest, unknown);
    if (call.withdrawn_by) backend_.withdraw_sockets(id, *std::exchange(call.withdrawn_by, nullptr), paths);
  } catch (const Error& error) {
    stop_unguarded(id, error);
  }
}

void PathGuard::guard_by_latest_rules(CallId id, const Strings& paths) {
  try {
    if (calls_.all().at(id).confined) backend_.guard_again(id, *policy_, paths);
  } catch (const Error& error) {
    stop_unguarded(id, error);
  }
}

void PathGuard::stop_unguarded(CallId id, const Error& error) {
  calls_.kill_jobs({id});
  in_background(io_, calls_.stop({id}));
  notifier_.announce(StoppedEvent{id, error.what()},
                     fmt::format("stopped a running command: a guarded file was replaced, and {}", error.what()));
}

void PathGuard::make_placeholders() {
  if (!backend_.capabilities().mounts_files) return;
  for (const auto& root : cache_.loaded().roots) {
    for (const auto& name : cache_.record().placeholders) {
      const std::string path = join_path(root, name);
      if (exists(path) || Walk::to(*cache_.loaded().policy, root).view() != View::Writable) continue;
      if (mkdirat(open_directory(root).get(), name.c_str(), 0755) == 0) {
        monitor_.adopt(path);
      } else if (errno == ENOSPC || errno == EDQUOT) {
        fail_errno("cannot create {}", escape_controls(path));
      }
    }
  }
}

Survey PathGuard::survey() {
  Survey survey = surveyor_.take(cache_.loaded().policy, monitor_.present(), monitor_.vetted());
  // Where a listener serves them, the directory looks removable instead.
  if (backend_.capabilities().has_own_versions() && cache_.loaded().policy->needs_guards.empty()) return survey;
  for (const auto& root : cache_.loaded().roots) {
    for (const auto& name : cache_.record().placeholders) {
      const std::string path = join_path(root, name);
      if (file_type(path) == FileType::Directory && list_names(path).empty()) survey.empty_placeholders.insert(path);
    }
  }
  return survey;
}

}  // namespace cordon
