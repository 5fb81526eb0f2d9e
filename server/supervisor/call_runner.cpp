#include "supervisor/call_runner.hpp"

#include <csignal>

#include "os/error.hpp"
#include "session/dashboard_ports.hpp"
#include "session/journal.hpp"
#include "supervisor/environment.hpp"
#include "supervisor/explainer.hpp"
#include "supervisor/housekeeping.hpp"
#include "supervisor/known_failures.hpp"
#include "supervisor/temp.hpp"

namespace cordon {
namespace {

/// Nothing says which paths a command will touch, so it uses up every --once grant that it could.
bool is_spent_by_a_call(const Grant& grant, const Policy& policy) {
  return grant.once && !is<UseTool>(grant.access) &&
         (!is_signature(grant.access) || policy.secrets.contains(target_of(grant.access)));
}

}  // namespace

Async<CallRunner::Begun> CallRunner::begin(BeginCall request, Progress::Report report) {
  const auto starting = parts_.calls.note_starting();
  try {
    co_await get_ready(request, report);
    co_return permit(request);
  } catch (const Error& error) {
    if (!parts_.ending)
      journal_if_possible(parts_.session, RefusalEvent{"shell", RefusalKind::Command, request.command, error.what()});
    throw;
  }
}

/// The human may change anything during a wait, so each is followed by a new round. The last round waits for nothing.
Async<> CallRunner::get_ready(const BeginCall& request, const Progress::Report& report) {
  parts_.guard.catch_up();
  bool needs_checkpoint = request.purpose == CallPurpose::Command;
  if (needs_checkpoint) co_await parts_.policy.begin_first_checkpoint();
  PolicyPtr cloned_for;
  for (bool waited = true; waited;) {
    if (parts_.ending)
      throw Error("the session's supervisor has ended; the next call starts a new one", kExitNotConfined, EPIPE);
    const PolicyPtr policy = parts_.policy.current().policy;
    if (const auto obstacle = obstacle_to_calls(parts_.cache.record(), *policy, parts_.backend.capabilities());
        !obstacle.empty())
      throw Error(obstacle);
    if (parts_.policy.lacks_registries()) {
      co_await parts_.policy.learn_registries();
    } else if (!parts_.self_test.has_passed()) {
      co_await parts_.self_test.run();
    } else if (parts_.egress.gpg().lacks_keys(*policy)) {
      co_await parts_.egress.gpg().export_keys();
    } else if (works_in_clone(*policy) && std::exchange(cloned_for, policy) != policy) {
      co_await parts_.clone.prepare_for_call(report);
    } else {
      prepare_files();
      waited = false;
      if (std::exchange(needs_checkpoint, false)) waited = co_await parts_.checkpointer.before(report);
    }
  }
}

void CallRunner::prepare_files() {
  const std::string& temp = parts_.cache.record().temp;
  if (restore_temp(temp)) {
    parts_.backend.restore_temp_files();
    parts_.redacted.forget();
    parts_.settings.forget();
    if (parts_.on_temp_restored) parts_.on_temp_restored();
  }
  provide_shell_files(parts_.cache.record(), parts_.backend.capabilities());
  parts_.guard.make_placeholders();
  parts_.policy.sweep(parts_.guard.monitor().scanning() ? Thoroughness::Thorough : Thoroughness::EventsOnly);
  drain_events(parts_);
}

Survey CallRunner::survey() {
  const Policy& policy = *parts_.cache.loaded().policy;
  Survey survey = parts_.guard.survey();
  survey.gateway_port = parts_.egress.port();
  if (parts_.backend.capabilities().network == NetworkSupport::SharedLoopback)
    survey.closed_ports = dashboard_ports(parts_.session.state());
  parts_.redacted.add_to(survey, policy, parts_.egress.secrets().login_placeholders(policy));
  parts_.redacted.add_ssh_configs(survey, policy, parts_.cache.loaded().ssh_configs);
  return survey;
}

Async<LaunchPlan> CallRunner::next_plan() {
  co_await parts_.policy.learn_registries();
  parts_.policy.current();
  prepare_files();
  co_return parts_.backend.plan(*parts_.cache.loaded().policy, survey(), parts_.calls.latest_id() + 1);
}

CallRunner::Begun CallRunner::permit(const BeginCall& request) {
  const LoadedPolicy& loaded = parts_.cache.loaded();
  const PolicyPtr policy = loaded.policy;
  const SessionState& record = parts_.cache.record();
  const Capabilities can = parts_.backend.capabilities();
  parts_.landing.before_call();
  parts_.refs.before_call();
  const CallId id = parts_.calls.next_id();
  Survey seen = survey();
  CallPermit permit;
  permit.context = call_context(record, can);
  if (works_in_clone(*policy)) permit.context.clone = policy->clone;
  permit.context.relative_path = parts_.guard.host_settings().relative_path();
  permit.environment = call_environment(
      {parts_.session.id(), record, *policy, can, parts_.egress.proxy_url(), parts_.egress.transparent(),
       seen.redacted_files, parts_.egress.secrets().login_placeholders(*policy),
       parts_.egress.transparent() ? Strings{} : parts_.egress.local_names(*policy)},
      request.variables);
  permit.plan = parts_.backend.plan(*policy, std::move(seen), id);
  permit.limits = parts_.limiter.for_call();
  permit.warnings = loaded.warnings;
  if (!can.guards_inside_writable) {
    permit.warnings.emplace_back(
        "this system forbids user namespaces, so protected files inside the project can be "
        "changed; `cordon doctor` lists the limits and the fix");
  }
  if (const std::string why = objection_to_containers(*policy, can); !why.empty()) permit.warnings.push_back(why);
  journal(parts_.session, CallEvent{id, request.command, request.directory});
  if (policy->audited) audit(*policy, request);
  try {
    enter(id, loaded, request);
    for (const auto& [name, value] : parts_.egress.furnish(*policy, permit.context.temp_inside))
      permit.environment.put(name, value);
    for (const auto& [name, value] : parts_.containers.furnish(*policy, permit.context.temp_inside))
      permit.environment.put(name, value);
  } catch (const Error&) {
    journal_if_possible(parts_.session, ExitEvent{id, kExitNotConfined});
    parts_.calls.all().erase(id);
    parts_.cache.invalidate();
    throw;
  }
  Strings sources;
  for (const auto& [name, secret] : policy->secrets) {
    if (request.variables.contains(secret.from_env)) sources.push_back(secret.from_env);
    for (const Login& login : secret.logins) {
      if (request.variables.contains(login.variable) && judge_secret(*policy, name).allowed())
        add_once(sources, login.variable);
    }
  }
  if (request.purpose == CallPurpose::Command) parts_.withheld.call_began(request.variables, permit.environment);
  if (!sources.empty() || parts_.egress.secrets().any_on()) permit.secret_sources = sources;
  parts_.backend.admit(id, permit.plan);
  return {id, std::move(permit)};
}

void CallRunner::audit(const Policy& policy, const BeginCall& request) {
  const SessionState& record = parts_.cache.record();
  parts_.audit->note(policy, "run on the backend " + record.backend,
                     [&](const Policy& audited) { return ceiling_on_sessions_backend(record, audited); });
  for (const auto& each : request.variables) {
    if (!judge_variable(policy, each.first, each.second).allowed()) continue;
    parts_.audit->note(policy, describe(PassVariable{each.first}, policy.home),
                       [&](const Policy& audited) { return judge_variable(audited, each.first, each.second); });
  }
}

void CallRunner::enter(CallId id, const LoadedPolicy& loaded, const BeginCall& request) {
  Call call{.policy = loaded.policy, .directory = request.directory, .pins = parts_.backend.pins()};
  if (request.purpose == CallPurpose::Command)
    call.writer = std::make_shared<Writer>(Writer{fmt::format("call-{}-{}", id, random_hex(4)), request.command});
  if (!parts_.backend.capabilities().guards_inside_writable)
    call.protected_files = fingerprint_protected(*loaded.policy, parts_.guard.monitor().present());
  Strings once;
  for (const Grant& grant : loaded.grants) {
    if (grant.allows()) call.grants.push_back(grant.access);
    if (is_spent_by_a_call(grant, *loaded.policy)) once.push_back(grant.id);
  }
  parts_.cache.spend(once);
  call.holds_more = !once.empty();
  call.notices = parts_.notifier.take_undelivered();
  parts_.calls.add(id, std::move(call));
  if (!once.empty()) parts_.policy.update_egress();
}

void CallRunner::started(CallId id, const CallStarted& started) {
  Call& call = parts_.calls.all().at(id);
  parts_.backend.call_started(id, started.mount_namespace);
  call.confined = true;
  parts_.guard.guard_again(id, call);
  parts_.listeners.start(id, started.listener,
                         [note = parts_.checkpointer.touches_of(call.writer), audit = parts_.audit,
                          policy = call.policy](const Touch& touch) {
                           if (!touch.path.empty()) audit->note(*policy, WriteFile{touch.path}, FileType::File);
                           note(touch);
                         });
}

Async<Strings> CallRunner::end(CallId id, std::optional<int> status) {
  const std::vector<CallId> own{id};
  if (!status) co_await parts_.calls.stop(own);
  parts_.withheld.call_ended(status.value_or(0));
  if (status == kExitNotConfined) parts_.backend.plan_afresh();
  journal_if_possible(parts_.session, ExitEvent{id, status.value_or(128 + SIGKILL)});
  Call& call = parts_.calls.all().at(id);
  // The call stays open for this, so that it also hears of a limit which a measurement under way finds exceeded.
  try {
    const std::string stopped = co_await parts_.limiter.enforce(Thoroughness::Thorough);
    if (!stopped.empty()) parts_.notifier.collect_into(call.notices, [&] { parts_.notifier.tell_both(stopped); });
    co_await parts_.containers.settle();
    const BranchLanding::BeforeWrite note = [this, writer = call.writer](const std::string& path) {
      parts_.checkpointer.note_write(writer, path);
    };
    co_await parts_.landing.land(id, note);
    parts_.guard.catch_up();
    parts_.policy.sweep(Thoroughness::EventsOnly);
    parts_.refs.after_agent();
    co_await parts_.refs.check();
    co_await parts_.clone.sync(ProjectClone::Look::AtEvents, nullptr);
  } catch (const Error& error) {
    call.notices.emplace_back(error.what());
  }
  call.open = false;
  Strings notices = std::move(call.notices);
  for (auto& text : parts_.listeners.explanations(call, status != 0)) notices.push_back(std::move(text));
  parts_.log.call_ended(id, status.value_or(0) != 0 && notices.empty());
  try {
    parts_.notifier.collect_into(notices, [&] {
      if (call.holds_more) {
        parts_.policy.current();
        parts_.policy.update_egress();
      }
      retire_calls(parts_, Thoroughness::Thorough);
    });
    for (auto& text : parts_.limiter.explain("")) notices.push_back(std::move(text));
  } catch (const Error& error) {
    notices.emplace_back(error.what());
  }
  co_return notices;
}

Strings CallRunner::explain(const FailedCommand& failed) {
  Strings texts;
  const PolicyPtr policy = parts_.cache.loaded().policy;
  if (!policy) return texts;
  for (const Refusal& refusal : parts_.withheld.explain(failed, parts_.cache.record(), *policy))
    texts.push_back(report_refusal(parts_.session, *policy, refusal));
  const bool offers_login = !texts.empty();
  if (failed.output.empty()) return texts;
  if (auto text = suggest_containers(failed.output, *policy, parts_.backend.capabilities()); !text.empty())
    texts.push_back(std::move(text));
  std::set<uint16_t> own_ports;
  for (const auto& [inside, outside] : parts_.egress.published_ports()) own_ports.insert(outside);
  for (const Refusal& refusal : refusals_behind(failed, *policy, parts_.backend.capabilities(), own_ports)) {
    // git's helper fails on its hidden store, which is not what the human should open.
    if (offers_login && is<ReadFile>(refusal.access) && target_of(refusal.access).ends_with("credentials")) continue;
    if (!is<WriteFile>(refusal.access) || !parts_.listeners.has_explained(target_of(refusal.access)))
      texts.push_back(report_refusal(parts_.session, *policy, refusal));
  }
  for (auto& text : explain_known_failures(failed.output, *policy, parts_.backend.capabilities()))
    texts.push_back(std::move(text));
  for (auto& text : parts_.containers.explain(failed.output)) texts.push_back(std::move(text));
  for (auto& text : parts_.limiter.explain(failed.output)) texts.push_back(std::move(text));
  if (!texts.empty() || contains(failed.output, "/cordon:allow")) parts_.log.explained();
  return texts;
}

}  // namespace cordon
