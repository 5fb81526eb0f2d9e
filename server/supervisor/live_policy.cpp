#include "supervisor/live_policy.hpp"

#include "os/error.hpp"
#include "session/registries.hpp"

namespace cordon {

const LoadedPolicy& LivePolicy::current() {
  // This comes first, so that a file that the agent planted is gone before the policy is read.
  parts_.guard.sweep(Thoroughness::EventsOnly);
  if (parts_.cache.is_stale()) reload();
  parts_.guard.follow_settings();
  if (parts_.cache.is_invalidated()) reload();
  return parts_.cache.loaded();
}

Async<> LivePolicy::begin_first_checkpoint() {
  if (parts_.cache.loaded().policy) co_return;
  try {
    const PolicyPtr policy = parts_.cache.load_early();
    parts_.checkpointer.set_policy(parts_.cache.record(), *policy);
  } catch (const Error&) {
    // current() reports it.
    co_return;
  }
  co_await parts_.checkpointer.prepare();
}

void LivePolicy::sweep(Thoroughness thoroughness) {
  parts_.guard.sweep(thoroughness);
  // This cannot wait: once the call is retired, what it left behind would pass for the user's.
  if (parts_.guard.needs_new_rules()) reload();
}

void LivePolicy::reload(const std::string& spared_host) {
  PolicyCache& cache = parts_.cache;
  parts_.backend.plan_afresh();
  // Finding registries or a repository, or setting up a layer, changes the record, and so the policy.
  do {
    try {
      cache.load();
      if (lacks_registries() && recall_registries()) continue;
      parts_.layers.provide(*cache.loaded().policy);
      if (cache.is_invalidated()) continue;
      update_egress(spared_host);
    } catch (const Error&) {
      cache.invalidate();
      parts_.egress.set_allowance({});
      throw;
    }
    const PolicyPtr& policy = cache.loaded().policy;
    parts_.checkpointer.set_policy(cache.record(), *policy);
    parts_.limiter.set_limits(policy->limits);
    parts_.guard.set_policy(policy);
  } while (cache.is_invalidated());
  parts_.audit.note_rules(*cache.loaded().policy);
}

void LivePolicy::update_egress(const std::string& spared_host) {
  std::vector<OpenCall> open;
  for (const auto& [id, call] : parts_.calls.all()) {
    if (call.open) open.push_back({call.policy, call.began});
  }
  const LoadedPolicy& loaded = parts_.cache.loaded();
  parts_.egress.set_allowance(allowance_of(*loaded.policy, loaded.grants, open), open.empty() ? "" : spared_host);
}

bool LivePolicy::lacks_registries() const {
  return parts_.cache.loaded().policy->uses_registries && !parts_.cache.record().registries_known;
}

/// False if a tool has to be asked. Usually its answer is cached, and the policy is then put into force only once.
bool LivePolicy::recall_registries() {
  RegistryFinder finder(parts_.cache.record(), parts_.cache.loaded().policy, parts_.cache.session().state());
  if (finder.next_question()) return false;
  parts_.cache.update([&](SessionState& record) { finder.store(record); });
  return true;
}

Async<> LivePolicy::learn_registries() {
  current();
  if (!lacks_registries()) co_return;
  const Turn::Held turn = co_await learning_.take();
  const PolicyPtr policy = current().policy;
  if (!lacks_registries()) co_return;
  RegistryFinder finder(parts_.cache.record(), policy, parts_.cache.session().state());
  for (auto question = finder.next_question(); question; question = finder.next_question()) {
    const Output answer = co_await run_program(*question);
    finder.take_answer(answer);
  }
  parts_.cache.update([&](SessionState& record) { finder.store(record); });
  reload();
}

void LivePolicy::take_in(TaintSource source, const std::string& what, const std::string& host) {
  const Taint taint = current().policy->taint;
  if (!taint.by.contains(source) || !taint.cause.empty()) return;
  parts_.cache.update([&](SessionState& record) {
    record.tainted_since = now_ms();
    record.taint_cause = what;
  });
  reload(host);
  for (auto& [id, call] : parts_.calls.all()) {
    call.holds_more = true;
    for (const NameRule& rule : call.policy->sockets) call.unguarded.push_back(rule.pattern);
    call.withdrawn_by = parts_.cache.loaded().policy;
    parts_.guard.guard_again(id, call);
  }
  Strings suspended;
  for (const Suspended each : taint.suspend) suspended.push_back(word_for(each));
  parts_.notifier.announce(
      TaintEvent{what},
      fmt::format("the agent takes in {}, so these are suspended until the user types /cordon:untaint: {}",
                  escape_controls(what), join(suspended, ", ")));
}

}  // namespace cordon
