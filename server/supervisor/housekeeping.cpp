#include "supervisor/housekeeping.hpp"

#include <csignal>

#include "guard/discarded.hpp"
#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "workspace/retention.hpp"

namespace cordon {
namespace {

Async<> watch_limits(SessionParts& parts) {
  const std::string stopped = co_await parts.limiter.enforce(Thoroughness::EventsOnly);
  if (!stopped.empty()) parts.notifier.tell_both(stopped);
}

/// A call that is open has them checked when it ends.
void check_refs(SessionParts& parts) {
  if (parts.refs.is_due() && !parts.calls.any_open()) in_background(parts.io, parts.refs.check());
}

/// From here on, a branch that moves is the human's.
void end_activity(SessionParts& parts) {
  if (!parts.calls.busy() && !parts.guard.loans().has_lent_pieces()) logging_failure([&] { parts.landing.on_idle(); });
}

void settle_checkouts(SessionParts& parts) {
  if (!parts.checkouts.any()) return;
  logging_failure([&] { parts.policy.current(); });
  parts.checkouts.settle();
}

}  // namespace

void drain_events(SessionParts& parts) {
  const PolicyPtr policy = parts.cache.loaded().policy;
  if (!policy) return;
  parts.own.follow_real();
  parts.settings.publish();
  // During a call, git's wrapper may yet put things back.
  if (!parts.calls.any_open()) parts.git.drain_events(*policy, parts.guard.monitor().present());
  parts.layers.drain_events(*policy, parts.calls.latest_id());
}

void settle_writes(SessionParts& parts, Thoroughness thoroughness) {
  const uint64_t round = parts.guard.ledger()->close_round();
  parts.policy.sweep(thoroughness);
  if (thoroughness == Thoroughness::Thorough || !parts.guard.monitor().scanning())
    parts.guard.ledger()->forget_up_to(round);
}

void retire_calls(SessionParts& parts, Thoroughness thoroughness) {
  if (!parts.calls.busy()) return;
  // The census comes first, so that whatever the last process did is swept while its call still counts as active.
  const CallTable::Census census = parts.calls.take_census();
  settle_writes(parts, census.idle ? Thoroughness::Thorough : thoroughness);
  settle_checkouts(parts);
  drain_events(parts);
  parts.calls.retire(census);
  if (parts.cache.loaded().policy) parts.own.tidy();
  if (!census.idle) return;
  parts.egress.withdraw_ports();
  // No caller waits for this.
  asio::post(parts.io, [&parts] {
    end_activity(parts);
    check_refs(parts);
  });
}

void retire_jobs(SessionParts& parts) {
  if (!parts.calls.busy()) return;
  retire_calls(parts, parts.guard.due());
  if (!parts.calls.busy()) parts.refs.after_agent();
}

void tick(SessionParts& parts) {
  parts.backend.drop_outdated();
  parts.checkpointer.tick();
  check_refs(parts);
  end_activity(parts);
  if (!parts.calls.busy() && !parts.containers.engine_runs()) return;
  parts.calls.busy() ? retire_jobs(parts) : parts.policy.sweep(parts.guard.due());
  in_background(parts.io, watch_limits(parts));
  parts.policy.current();
  if (!parts.calls.busy()) parts.checkpointer.tick();
  // It comes last, because some systems refuse it every time, and grants have to expire there too.
  parts.egress.publish_ports();
}

bool is_live(SessionParts& parts) {
  if (!parts.session.exists() || !parts.backend.alive()) return false;
  parts.cache.glance_at_record();
  const SessionState& record = parts.cache.record();
  return parts.session.is_live(record) ||
         (record.owners.empty() && !record.stopped && parts.calls.activity() != Activity::Idle);
}

Async<> shut_down(SessionParts& parts, Progress::Report report) {
  parts.ending = true;
  parts.log.stop();
  parts.backend.signal_all(SIGTERM);
  for (int waited_ms = 0; waited_ms < 3000 && !parts.backend.idle(); waited_ms += 5) {
    if (waited_ms >= 1000) parts.backend.signal_all(SIGKILL);
    co_await pause_for(std::chrono::milliseconds(5));
  }
  co_await parts.containers.finish();
  // Nobody would be left to read a late event.
  if (Watcher::lags() && parts.calls.busy()) parts.guard.look_again();
  parts.policy.sweep(Thoroughness::Thorough);
  for (auto& [id, call] : parts.calls.all()) call.open = false;
  settle_checkouts(parts);
  co_await parts.refs.check();
  drain_events(parts);
  for (const OwnVersion& version : parts.own.all()) version.withdraw_placeholder();
  logging_failure([&] { parts.landing.on_idle(); });
  co_await parts.checkpointer.finish(report);
  try {
    co_await parts.clone.finish(std::move(report));
  } catch (const Error& error) {
    log_error(error.what());
  }
  parts.layers.finish();
  parts.limiter.finish();
  const SessionState& record = parts.cache.record();
  remove_tree(record.temp);
  remove_tree(parts.session.stage());
  prune_discarded(parts.session.state());
  if (record.single_use) forget_unless_needed(parts.session);
}

}  // namespace cordon
