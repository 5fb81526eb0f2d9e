#include "supervisor/keeper.hpp"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "control/live.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "session/registries.hpp"
#include "supervisor/environment.hpp"
#include "supervisor/temp.hpp"

namespace cordon {
namespace {

constexpr int64_t kClearedMs = 10'000;
constexpr int64_t kThoroughEveryMs = 2000;
constexpr size_t kMaxNotices = 20;

}  // namespace

Keeper::Keeper(Session session, boost::asio::io_context& io)
    : session_(std::move(session)), sentry_(session_.file("held")), last_call_(last_call_in_journal(session_)) {
  const Record stored = session_.load();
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
    gateway_.emplace(io, Gateway::Setup{session_, backend_->private_network(), stored.user_environment, tell});
    gateway_admitted_ = backend_->admit_gateway(gateway_->port());
    record_ = session_.update([&](Record& record) {
      record.backend = backend_->name();
      record.temp = temp;
      record.backend_rules = backend_rules(record.backend, temp);
      record.failed_layers.clear();
      record.caches.clear();
    });
    stand_ins_.emplace(session_, record_, *backend_, announcer());
  } catch (const Error&) {
    if (temp != stored.temp) remove_tree(temp);
    throw;
  }
}

Announce Keeper::announcer() {
  return [this](const std::string& event, Json fields, const std::string& text) {
    announce(event, std::move(fields), text);
  };
}

const LoadedPolicy& Keeper::current() {
  // First, so that a file that the agent planted is gone before the policy is read.
  sweep(false);
  if (file_stamp(session_.record_file()) != record_stamp_ || !loaded_.is_current()) reload();
  return loaded_;
}

void Keeper::reload() {
  backend_->plan_afresh();
  try {
    record_stamp_ = file_stamp(session_.record_file());
    record_ = session_.load();
    loaded_ = load_policy(session_.state(), record_);
    if (loaded_.policy->uses_registries && !record_.registries_known && !record_.self_test) {
      session_.update([&](Record& record) { find_registries(record, *loaded_.policy, session_.state()); });
      return reload();
    }
    if (!stand_ins_->provide(*loaded_.policy)) return reload();
  } catch (const Error&) {
    invalidate();
    gateway_->follow({});
    throw;
  }
  checkpointer_.follow(record_, *loaded_.policy);
  update_gateway();
  act_on(sentry_.follow(loaded_.policy, suspects()));
}

/// A --once grant for the network holds only while the call that spent it is under way, and until any later deny.
void Keeper::update_gateway() {
  const auto is_once = [](const NetRule& rule) { return !rule.origin.once_grant.empty(); };
  Policy network;
  network.publish_ports = loaded_.policy->publish_ports;
  std::remove_copy_if(loaded_.policy->net.begin(), loaded_.policy->net.end(), std::back_inserter(network.net), is_once);
  for (const auto& [id, call] : calls_) {
    const auto overrules = [began = call.began](const Grant& grant) {
      return !grant.allow && grant.kind == "net" && grant.given >= began;
    };
    if (!call.open || std::any_of(loaded_.grants.begin(), loaded_.grants.end(), overrules)) continue;
    std::copy_if(call.policy->net.begin(), call.policy->net.end(), std::back_inserter(network.net), is_once);
  }
  std::stable_sort(network.net.begin(), network.net.end(),
                   [](const auto& a, const auto& b) { return a.origin.rank < b.origin.rank; });
  gateway_->follow(network);
}

void Keeper::note_repositories(const Strings& found) {
  const auto known = [&](const auto& path) {
    return std::count(record_.repositories.begin(), record_.repositories.end(), path) > 0;
  };
  if (std::all_of(found.begin(), found.end(), known)) return;
  // If it cannot be stored, the next call has to find it again, and is refused in turn.
  sentry_.look_again(true);
  session_.update([&](Record& record) {
    std::erase_if(record.repositories, [](const auto& path) { return !exists(path); });
    for (const auto& path : found) add_once(record.repositories, path);
  });
  sentry_.look_again(false);
  reload();
}

void Keeper::tick() {
  backend_->forget(std::exchange(finished_, {}));
  if (!busy()) return;
  settle();
  gateway_->publish_ports();
  current();
  if (!busy()) checkpoint_after();
}

void Keeper::catch_up() {
  if (loaded_.policy) stand_ins_->catch_up(*loaded_.policy, sentry_.present());
}

void Keeper::checkpoint_after(const Progress::Report& report) {
  if (std::none_of(calls_.begin(), calls_.end(), [](const auto& entry) { return entry.second.open; }))
    checkpointer_.after(busy(), report);
}

Survey Keeper::survey() {
  Survey survey = take_survey(*loaded_.policy, sentry_.present(), sentry_.vetted(), types_);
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
  session_.update([&](Record& record) {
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
        sentry_.adopt(join_path(root, name));
      } else if (errno == ENOSPC || errno == EDQUOT) {
        fail_errno("cannot create {}", inert(join_path(root, name)));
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
  sweep(sentry_.scanning());
  catch_up();
  checkpointer_.before(text_of(request, "command"), report);

  const CallId id = ++last_call_;
  Json answer = call_environment({session_.id(), record_, *loaded.policy, broker_.has_value(),
                                  gateway_admitted_ ? gateway_->proxy_url() : "", gateway_->transparent()},
                                 request.at("variables"));
  Survey seen = survey();
  stand_ins_->add_to(seen, *loaded.policy);
  answer["plan"] = backend_->plan(*loaded.policy, std::move(seen), id);
  answer["helper"] = helper_;
  answer["project"] = record_.project;
  answer["warnings"] = loaded.warnings;
  Call call{loaded.policy, {}, {}};
  if (!backend_->guards_inside_writable()) {
    answer["warnings"].push_back(
        "this system forbids user namespaces, so protected files inside the project can be "
        "changed; `cordon doctor` lists the limits and the fix");
    call.protected_files = fingerprint_protected(*loaded.policy, sentry_.present());
  }
  journal(session_, "call", {{"call", id}, {"command", request.at("command")}, {"directory", request.at("directory")}});
  // Nothing says which paths a command will touch, so it uses up every --once grant that it could.
  Strings once;
  for (const Grant& grant : loaded.grants) {
    if (grant.allow) call.grants.push_back(grant.text());
    if (grant.once && grant.kind != "tool") once.push_back(grant.id);
  }
  spend(once);
  add_once(since_idle_, call.policy);
  call.spent_grants = !once.empty();
  if (calls_.emplace(id, std::move(call)).first->second.spent_grants) update_gateway();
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
    if (call.spent_grants && current().policy) update_gateway();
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
  catch_up();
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
  gateway_->withdraw_ports();
}

void Keeper::clear_for_host(const std::string& path) { cleared_[path] = now_ms() + kClearedMs; }

Suspects Keeper::suspects() {
  Suspects suspects{since_idle_, {}, {}};
  for (const auto& [id, call] : calls_) add_once(suspects.running, call.policy);
  std::erase_if(cleared_, [now = now_ms()](const auto& each) { return each.second < now; });
  for (const auto& [path, until] : cleared_) suspects.cleared.push_back(path);
  return suspects;
}

void Keeper::sweep(bool thorough) {
  try {
    act_on(sentry_.sweep(suspects(), thorough));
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
                         shown(*loaded_.policy, path)));
  }
}

void Keeper::act_on(const Sweep& sweep) {
  for (const HeldChange& held : sweep.held) {
    const std::string path = shown(*loaded_.policy, held.path);
    const Verdict verdict = judge_file(*loaded_.policy, held.path, true, Via::Command, false);
    std::string text = held.kept_at.empty()
                           ? fmt::format("could not take away the new {} ({}); remove it by hand", path, held.why)
                           : fmt::format("took away the new {} ({}); it is kept at {}", path, held.why,
                                         shown(*loaded_.policy, held.kept_at));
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

/// The file may be the work of another session that was allowed to write it.
void Keeper::tell_other_sessions(const std::string& path, const std::string& text) const {
  for (const Session& other : Session::all(session_.state())) {
    if (other.id() == session_.id() || !exists(control_socket(other))) continue;
    const std::string project =
        text_of(parse_json(read_file(other.record_file(), 16 * kMaxDocument).value_or("")), "project");
    if (project.empty() || !within(path, project)) continue;
    for (const Audience audience : {Audience::User, Audience::Model})
      leave_notice(other, audience, fmt::format("the session {} {}", session_.id(), text));
  }
}

void Keeper::guard_again(CallId id, Call& call) {
  if (call.unguarded.empty()) return;
  try {
    backend_->guard_again(id, *call.policy, std::exchange(call.unguarded, {}));
  } catch (const Error& error) {
    spdlog::error("call {}: {}", id, error.what());
    stop_calls({id});
    announce("stopped", {{"call", id}, {"reason", error.what()}},
             fmt::format("stopped a running command: a guarded file was replaced, and {}", error.what()));
  }
}

void Keeper::announce(const std::string& event, Json fields, const std::string& text) {
  journal_if_possible(session_, event, std::move(fields));
  leave_notice(session_, Audience::User, text);
  tell_model(text);
}

/// It reads it in the output of a call that is under way, or else with the host's next event.
void Keeper::tell_model(const std::string& text) {
  const auto open = std::find_if(calls_.rbegin(), calls_.rend(), [](const auto& entry) { return entry.second.open; });
  Strings* output = ending_notices_ ? &*ending_notices_ : nullptr;
  if (output == nullptr && open != calls_.rend()) output = &open->second.notices;
  if (output == nullptr) {
    leave_notice(session_, Audience::Model, text);
  } else if (output->size() < kMaxNotices) {
    add_once(*output, text);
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

Json Keeper::status() {
  settle();
  Json status{{"backend", backend_->name()},
              {"summary", backend_->summary()},
              {"gaps", Json::array()},
              {"jobs", Json::array()}};
  for (const Gap& gap : backend_->gaps()) status["gaps"].push_back({{"id", gap.id}, {"text", gap.text}});
  try {
    status["obstacle"] = Admission::obstacle(record_, current(), *backend_);
    status["warnings"] = loaded_.warnings;
  } catch (const Error& error) {
    status["obstacle"] = error.what();
    status["warnings"] = Json::array();
  }
  for (const auto& problem : gateway_->problems()) status["gaps"].push_back({{"id", "gateway"}, {"text", problem}});
  status["ports"] = Json::array();
  for (const auto& [inside, outside] : gateway_->published_ports())
    status["ports"].push_back({{"port", inside}, {"host_port", outside}});
  if (sentry_.scanning()) {
    status["gaps"].push_back({{"id", "scanning"},
                              {"text",
                               "the system is out of file watches, so the project is scanned on every call; on "
                               "Linux, raise fs.inotify.max_user_watches"}});
  }
  if (const std::string limit = checkpointer_.limit(); !limit.empty())
    status["gaps"].push_back({{"id", "checkpoints"}, {"text", limit}});
  for (const Job& job : backend_->jobs()) {
    const auto call = calls_.find(job.call);
    status["jobs"].push_back({{"pid", job.pid},
                              {"call", job.call},
                              {"command", inert(job.command.substr(0, 200))},
                              {"grants", call == calls_.end() ? Strings{} : call->second.grants},
                              {"older_policy", call == calls_.end() || call->second.policy != loaded_.policy}});
  }
  return status;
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
  catch_up();
  checkpointer_.finish();
  stand_ins_->finish();
  remove_tree(record_.temp);
  remove_tree(session_.stage());
  if (record_.single_use) forget_unless_needed(session_);
}

}  // namespace cordon
