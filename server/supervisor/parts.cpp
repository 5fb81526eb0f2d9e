#include "supervisor/parts.hpp"

#include "session/journal.hpp"

namespace cordon {
namespace {

bool is_held_by_a_job(Backend& backend, const TcpSocket& client) {
  for (const Job& job : backend.jobs()) {
    for (const TcpSocket& held : tcp_sockets(job.pid)) {
      if (held.local_port == client.local_port && held.remote_port == client.remote_port &&
          is_one_of(held.local_address, {client.local_address, "::ffff:" + client.local_address}))
        return true;
    }
  }
  return false;
}

}  // namespace

SessionParts::SessionParts(asio::io_context& loop, const SessionDir& directory, Backend& started)
    : io(loop),
      session(directory),
      backend(started),
      cache(session),
      audit(std::make_shared<CeilingAudit>(session)),
      calls(backend, last_call_in_journal(session)),
      notifier(session, cache.record().starter, calls),
      self_test(session, cache.record(), backend),
      guard(io, cache, calls, backend, notifier),
      own(cache, calls, backend, notifier, guard),
      settings(cache, backend.capabilities(), own),
      listeners(io, cache, calls, backend, notifier, guard, own),
      log(io, cache, backend, notifier),
      landing(cache, backend, guard, own),
      refs(cache, calls, notifier, guard),
      checkouts(cache, calls, backend, guard, own),
      layers(cache, backend, notifier),
      clone(cache, notifier),
      redacted(cache.record().temp, backend.capabilities()),
      git(cache.record(), backend.capabilities(), notifier),
      checkpointer(io, session, calls, notifier),
      limiter(session, cache.record().temp, backend),
      egress(io, egress_owner(), backend.private_network()),
      policy({cache, *audit, backend, calls, notifier, guard, layers, checkpointer, limiter, egress}),
      containers({io, cache, calls, notifier, guard, checkpointer, egress, policy}, backend, limiter) {}

EgressOwner SessionParts::egress_owner() {
  const auto on_connect = [this](const Endpoint& endpoint) {
    withheld.connected(endpoint);
    const Policy& loaded = *cache.loaded().policy;
    if (!loaded.taint.by.empty() && !is_trusted(loaded, endpoint))
      policy.take_in(TaintSource::Network, "content from " + endpoint.host, endpoint.host);
  };
  return {.session = session,
          .record = cache.record(),
          .tell_model = [this](const std::string& text) { notifier.tell_model(text); },
          .tell_both = [this](const std::string& text) { notifier.tell_both(text); },
          .on_connect = on_connect,
          .current_policy = [this] { return policy.current().policy; },
          .spend = [this](const Strings& grants) { cache.spend(grants); },
          .is_from_job = [this](const TcpSocket& client) { return is_held_by_a_job(backend, client); },
          .audit = audit};
}

void record_backend(const SessionDir& session, const BackendKind& kind, const std::string& temp) {
  session.update([&](SessionState& record) {
    record.backend = kind.name;
    record.temp = temp;
    record.backend_rules = backend_rules(kind, temp);
    record.failed_layers.clear();
    record.caches.clear();
  });
}

}  // namespace cordon
