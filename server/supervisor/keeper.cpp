#include "supervisor/keeper.hpp"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"
#include "session/dashboard_ports.hpp"
#include "session/journal.hpp"
#include "session/registries.hpp"
#include "supervisor/environment.hpp"
#include "supervisor/temp.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

constexpr int64_t kClearedMs = 10'000;
constexpr int64_t kThoroughEveryMs = 2000;

}  // namespace

Keeper::Keeper(SessionDir session, boost::asio::io_context& io)
    : session_(std::move(session)), monitor_(session_.file("held")), last_call_(last_call_in_journal(session_)) {
  const SessionState stored = session_.load();
  const std::string temp = prepare_temp(stored.temp);
  try {
    backend_ = start_backend(stored.backend, temp, session_.directory());
    // Nobody has watched the jobs that a killed supervisor left behind.
    backend_->signal_all(SIGKILL);
    if (!backend_->signals_across_calls()) broker_.emplace(temp);
    const auto tell = [this](const std::string& text, bool for_user) {
      if (for_user) leave_notice(session_, Audience::User, text);
      tell_model(text);
    };
    const auto on_connect = [this](const Endpoint& endpoint) {
      if (!loaded_.policy->taint.by.empty() && !is_trusted(*loaded_.policy, endpoint))
        take_in("network", "content from " + endpoint.host, endpoint.host);
    };
    record_ = session_.update([&](SessionState& record) {
      record.backend = backend_->name();
      record.temp = temp;
      record.backend_rules = backend_rules(record.backend, temp);
      record.failed_layers.clear();
      record.caches.clear();
    });
    egress_.emplace(io, Egress::Setup{session_, record_, *backend_, tell, on_connect,
                                      [this]() -> const Policy& { return *current().policy; },
                                      [this](const Strings& grants) { spend(grants); }});
    limiter_.emplace(temp, *backend_);
    stand_ins_.emplace(session_, record_, *backend_, announcer());
  } catch (const Error&) {
    if (temp != stored.temp) remove_tree(temp);
    throw;
  }
}

const LoadedPolicy& Keeper::current() {
  // First, so that a file that the agent planted is gone before the policy is read.
  sweep(false);
  if (file_stamp(session_.record_file()) != record_stamp_ || !loaded_.is_current()) reload();
  if (const auto rules = git_setup_.missing_rules(record_.rules, monitor_.present()); !rules.empty()) {
    session_.update([&](SessionState& record) {
      for (const auto& rule : rules) record.add_rule(rule);
    });
    reload();
  }
  return loaded_;
}

void Keeper::reload() {
  backend_->plan_afresh();
  try {
    record_stamp_ = file_stamp(session_.record_file());
    record_ = session_.load();
    loaded_ = load_policy(session_.state(), record_);
    if (loaded_.policy->uses_registries && !record_.registries_known && !record_.self_test) {
      session_.update([&](SessionState& record) { find_registries(record, *loaded_.policy, session_.state()); });
      return reload();
    }
    if (!stand_ins_->provide(*loaded_.policy)) return reload();
  } catch (const Error&) {
    invalidate();
    egress_->close();
    throw;
  }
  checkpointer_.follow(record_, *loaded_.policy);
  limiter_->follow(loaded_.policy->limits);
  update_egress();
  act_on(monitor_.follow(loaded_.policy, active()));
}

void Keeper::update_egress() {
  std::vector<Egress::OpenCall> open;
  for (const auto& [id, call] : calls_) {
    if (call.open) open.push_back({*call.policy, call.began});
  }
  egress_->follow(loaded_, open, open.empty() ? "" : spared_host_);
  spared_host_.clear();
}

void Keeper::take_in(const std::string& source, const std::string& what, const std::string& host) {
  const Taint& taint = current().policy->taint;
  if (!taint.by.contains(source) || !taint.cause.empty()) return;
  const std::string suspended = join({taint.suspend.begin(), taint.suspend.end()}, ", ");
  session_.update([&](SessionState& record) {
    record.tainted_since = now_ms();
    record.taint_cause = what;
  });
  // The call that brings the content in may finish its business with that host.
  spared_host_ = host;
  reload();
  for (auto& [id, call] : calls_) {
    call.holds_more = true;
    for (const NameRule& rule : call.policy->sockets) call.unguarded.push_back(rule.pattern);
    call.withdrawn_by = loaded_.policy;
    if (call.confined) guard_again(id, call);
  }
  announce("taint", {{"reason", what}},
           fmt::format("the agent takes in {}, so these are suspended until the user types /cordon:untaint: {}",
                       escape_controls(what), suspended));
}

void Keeper::load_secrets(const Vault::Variables& offered) {
  for (const auto& problem : egress_->vault().load(offered, safe_search_path(*loaded_.policy, record_.search_path))) {
    leave_notice(session_, Audience::User, problem);
    tell_model(problem);
  }
}

void Keeper::enforce_limits(bool thorough) {
  const std::string limit = limiter_->exceeded(thorough);
  if (limit.empty()) return;
  backend_->signal_all(SIGKILL);
  const std::string text = report_limit(limit + ", and stopped the session's jobs");
  leave_notice(session_, Audience::User, text);
  tell_model(text);
}

void Keeper::note_repositories(const Strings& found) {
  const auto known = [&](const auto& path) {
    return std::count(record_.repositories.begin(), record_.repositories.end(), path) > 0;
  };
  if (std::all_of(found.begin(), found.end(), known)) return;
  // If it cannot be stored, the next call has to find it again, and is refused in turn.
  monitor_.look_again(true);
  session_.update([&](SessionState& record) {
    std::erase_if(record.repositories, [](const auto& path) { return !exists(path); });
    for (const auto& path : found) add_once(record.repositories, path);
  });
  monitor_.look_again(false);
  reload();
}

void Keeper::tick() {
  backend_->forget(std::exchange(finished_, {}));
  if (!busy()) return;
  settle();
  enforce_limits(false);
  egress_->gateway().publish_ports();
  current();
  if (!busy()) checkpoint_after();
}

void Keeper::drain_events() {
  if (loaded_.policy) stand_ins_->drain_events(*loaded_.policy, monitor_.present());
}

void Keeper::checkpoint_after(const Progress::Report& report) {
  if (std::none_of(calls_.begin(), calls_.end(), [](const auto& entry) { return entry.second.open; }))
    checkpointer_.after(busy(), report);
}

Survey Keeper::survey() {
  Survey survey = take_survey(*loaded_.policy, monitor_.present(), monitor_.vetted(), types_);
  for (const auto& root : loaded_.roots) {
    for (const auto& name : record_.placeholders) {
      const std::string path = join_path(root, name);
      if (file_type(path) == FileType::Directory && list_names(path).empty()) survey.empty_placeholders.insert(path);
    }
  }
  return survey;
}

void Keeper::spend(const Strings& once_grants) {
  if (once_grants.empty()) return;
  std::vector<Grant> spent;
  session_.update([&](SessionState& record) {
    std::erase_if(record.grants, [&](const Grant& grant) {
      const bool used = std::count(once_grants.begin(), once_grants.end(), grant.id) > 0;
      if (used) spent.push_back(grant);
      return used;
    });
  });
  invalidate();
  for (const Grant& grant : spent)
    journal_if_possible(session_, "spent", {{"kind", grant.kind}, {"target", grant.target}});
}

void Keeper::make_placeholders() {
  if (backend_->name() != "linux") return;
  for (const auto& root : loaded_.roots) {
    for (const auto& name : record_.placeholders) {
      if (exists(join_path(root, name)) || Walk::to(*loaded_.policy, root).view() != View::Writable) continue;
      if (mkdirat(open_directory(root).get(), name.c_str(), 0755) == 0) {
        monitor_.adopt(join_path(root, name));
      } else if (errno == ENOSPC || errno == EDQUOT) {
        fail_errno("cannot create {}", escape_controls(join_path(root, name)));
      }
    }
  }
}

std::pair<CallId, Json> Keeper::begin(const Json& request, const Progress::Report& report) {
  ++calls_begun_;
  const LoadedPolicy& loaded = current();
  if (const auto obstacle = Admission::obstacle(record_, loaded, *backend_); !obstacle.empty()) throw Error(obstacle);
  admission_.require_self_test(session_, record_, *backend_);
  if (prepare_temp(record_.temp) != record_.temp)
    fail("the session's temp directory is gone; `cordon session stop {}` starts afresh", session_.id());
  make_placeholders();
  sweep(monitor_.scanning());
  drain_events();
  checkpointer_.before(text_of(request, "command"), report);

  const CallId id = ++last_call_;
  Survey seen = survey();
  seen.closed_ports = record_.backend == "seatbelt" ? dashboard_ports(session_.state()) : std::set<uint16_t>{};
  stand_ins_->add_to(seen, *loaded.policy);
  Json answer = call_environment({session_.id(), record_, *loaded.policy, broker_.has_value(), egress_->proxy_url(),
                                  egress_->gateway().transparent(), seen.redacted_files},
                                 request.at("variables"));
  answer["plan"] = backend_->plan(*loaded.policy, std::move(seen), id);
  answer["limits"] = limiter_->plan();
  answer["helper"] = helper_;
  answer["project"] = record_.project;
  answer["warnings"] = loaded.warnings;
  Call call{loaded.policy, {}, {}};
  if (!backend_->guards_inside_writable()) {
    answer["warnings"].push_back(
        "this system forbids user namespaces, so protected files inside the project can be "
        "changed; `cordon doctor` lists the limits and the fix");
    call.protected_files = fingerprint_protected(*loaded.policy, monitor_.present());
  }
  journal(session_, "call", {{"call", id}, {"command", request.at("command")}, {"directory", request.at("directory")}});
  // Nothing says which paths a command will touch, so it uses up every --once grant that it could.
  Strings once;
  for (const Grant& grant : loaded.grants) {
    if (grant.allow) call.grants.push_back(grant.text());
    if (grant.once && grant.kind != "tool" && grant.text() != "allow secret ssh") once.push_back(grant.id);
  }
  spend(once);
  add_once(since_idle_, call.policy);
  call.holds_more = !once.empty();
  call.notices = std::exchange(undelivered_, {});
  const Policy& policy = *calls_.emplace(id, std::move(call)).first->second.policy;
  if (!once.empty()) update_egress();
  for (const auto& [name, value] : egress_->furnish(policy, text_of(answer, "temp_inside")))
    answer["set"][name] = value;
  Strings sources;
  for (const auto& [name, secret] : policy.secrets) {
    if (request.at("variables").contains(secret.from_env)) sources.push_back(secret.from_env);
  }
  if (!sources.empty() || egress_->vault().any_on()) answer["secret_sources"] = sources;
  return {id, std::move(answer)};
}

void Keeper::started(CallId id, std::vector<Fd> handles) {
  Call& call = calls_.at(id);
  backend_->call_started(id, std::move(handles));
  call.confined = true;
  guard_again(id, call);
}

Strings Keeper::end(CallId id, std::optional<int> status) {
  if (!status) stop_calls({id});
  if (status == kExitNotConfined) backend_->plan_afresh();
  journal_if_possible(session_, "exit", {{"call", id}, {"status", status.value_or(128 + SIGKILL)}});
  Call& call = calls_.at(id);
  call.open = false;
  ending_notices_ = std::move(call.notices);
  last_thorough_ = 0;
  try {
    if (call.holds_more && current().policy) update_egress();
    enforce_limits(true);
    for (const auto& limit : limiter_->hit("")) ending_notices_->push_back(report_limit(limit));
    settle();
  } catch (const Error& error) {
    ending_notices_->emplace_back(error.what());
  }
  return *std::exchange(ending_notices_, std::nullopt);
}

void Keeper::settle() {
  if (calls_.empty()) return;
  const auto is_open = [](const auto& entry) { return entry.second.open; };
  // Asked before the sweep, so that whatever the last process did is swept while it is still a suspect.
  const bool idle = std::none_of(calls_.begin(), calls_.end(), is_open) && backend_->idle();
  std::set<CallId> with_jobs;
  if (!idle && !std::all_of(calls_.begin(), calls_.end(), is_open)) {
    for (const Job& job : backend_->jobs()) with_jobs.insert(job.call);
  }
  sweep(idle || now_ms() - last_thorough_ > kThoroughEveryMs);
  drain_events();
  // A job that hops from process to process can slip past a listing, so an unclear one retires no call.
  const bool clear = idle || !with_jobs.contains(0);
  const bool any_open = std::any_of(calls_.begin(), calls_.end(), is_open);
  if (!clear || (!idle && !any_open && with_jobs.empty())) return;
  std::erase_if(calls_, [&](const auto& entry) {
    const bool over = !entry.second.open && !with_jobs.contains(entry.first);
    if (over) finished_.push_back(entry.first);
    return over;
  });
  if (!idle) return;
  since_idle_.clear();
  egress_->gateway().withdraw_ports();
}

void Keeper::clear_for_host(const std::string& path) { cleared_[path] = now_ms() + kClearedMs; }

ActivePolicies Keeper::active() {
  ActivePolicies active{since_idle_, {}, {}};
  for (const auto& [id, call] : calls_) add_once(active.running, call.policy);
  std::erase_if(cleared_, [now = now_ms()](const auto& each) { return each.second < now; });
  for (const auto& [path, until] : cleared_) active.cleared.push_back(path);
  return active;
}

void Keeper::sweep(bool thorough) {
  try {
    const MonitorFindings found = monitor_.sweep(active(), thorough);
    // Rules follow symlinks when they are compiled.
    for (const auto& path : found.renewed) {
      if (file_type(path) == FileType::Symlink) invalidate();
    }
    act_on(found);
  } catch (const Error& error) {
    if (!busy() || backend_->idle()) throw;
    // Jobs must not go on where nobody sees what they leave behind.
    backend_->signal_all(SIGKILL);
    announce("stopped", {{"call", last_call_}, {"reason", error.what()}},
             fmt::format("stopped the session's jobs, because the project could not be checked: {}", error.what()));
    throw;
  }
  if (!thorough) return;
  last_thorough_ = now_ms();
  Strings changed;
  for (auto& [id, call] : calls_) {
    for (const auto& path : changed_since(*call.policy, call.protected_files)) add_once(changed, path);
  }
  for (const auto& path : changed) {
    announce("changed", {{"path", path}},
             fmt::format("the protected {} changed while a command ran, and this backend cannot prevent that. Check it "
                         "before anything outside the sandbox uses it",
                         display_path(*loaded_.policy, path)));
  }
}

void Keeper::act_on(const MonitorFindings& sweep) {
  for (const QuarantinedFile& held : sweep.quarantined) {
    const std::string path = display_path(*loaded_.policy, held.path);
    const Verdict verdict = judge_file(*loaded_.policy, held.path, true, Via::Command, false);
    std::string text = held.kept_at.empty()
                           ? fmt::format("could not take away the new {} ({}); remove it by hand", path, held.why)
                           : fmt::format("took away the new {} ({}); it is kept at {}", path, held.why,
                                         display_path(*loaded_.policy, held.kept_at));
    if (!verdict.remedy.empty()) text += ". To allow it, the user can type: /cordon:allow " + verdict.remedy;
    announce("held", {{"path", held.path}, {"rule", held.why}, {"kept_at", held.kept_at}}, text);
    tell_other_sessions(held.path, text);
  }
  for (auto& [id, call] : calls_) {
    call.unguarded.insert(call.unguarded.end(), sweep.renewed.begin(), sweep.renewed.end());
    if (call.confined) guard_again(id, call);
  }
  note_repositories(sweep.repositories);
}

void Keeper::guard_again(CallId id, Call& call) {
  if (call.unguarded.empty()) return;
  try {
    const Strings paths = std::exchange(call.unguarded, {});
    backend_->guard_again(id, *call.policy, paths);
    if (call.withdrawn_by) backend_->withdraw_sockets(id, *std::exchange(call.withdrawn_by, nullptr), paths);
  } catch (const Error& error) {
    spdlog::error("call {}: {}", id, error.what());
    stop_calls({id});
    announce("stopped", {{"call", id}, {"reason", error.what()}},
             fmt::format("stopped a running command: a guarded file was replaced, and {}", error.what()));
  }
}

void Keeper::stop_calls(const std::vector<CallId>& ids) {
  // Again and again, because a job can fork between the listing and the signal.
  for (int round = 0; round < 50; ++round) {
    auto jobs = backend_->jobs();
    std::erase_if(jobs, [&](const Job& job) { return std::count(ids.begin(), ids.end(), job.call) == 0; });
    if (jobs.empty()) return;
    for (const Job& job : jobs) backend_->signal(job, SIGKILL);
    usleep(2000);
  }
}

bool Keeper::is_live() {
  if (!session_.exists() || !backend_->alive()) return false;
  try {
    if (file_stamp(session_.record_file()) != record_stamp_) record_ = session_.load();
  } catch (const Error&) {
    // Calls are refused with the cause. The owners are the ones last known.
  }
  return session_.is_live(record_) || (record_.owners.empty() && !record_.stopped && busy());
}

void Keeper::shut_down() {
  backend_->signal_all(SIGTERM);
  for (int waited_ms = 0; waited_ms < 3000 && !backend_->idle(); waited_ms += 5) {
    if (waited_ms >= 1000) backend_->signal_all(SIGKILL);
    usleep(5000);
  }
  sweep(true);
  drain_events();
  checkpointer_.finish();
  stand_ins_->finish();
  remove_tree(record_.temp);
  remove_tree(session_.stage());
  if (record_.single_use) forget_unless_needed(session_);
}

}  // namespace cordon
