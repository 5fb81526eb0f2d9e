#include "egress/router.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "policy/address.hpp"
#include "policy/login.hpp"
#include "policy/objections.hpp"
#include "session/dashboard_ports.hpp"
#include "session/journal.hpp"
#include "session/requests.hpp"

namespace cordon {
namespace {

/// Each connection takes two descriptors, and the processes need some for themselves.
size_t connection_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<size_t>(4096, limit.rlim_cur / 3);
}

/// For a name that a client gives on a connection to another host, whose requests nobody reads.
Verdict judge_other_name(const Policy& policy, const Endpoint& name) {
  Verdict verdict = judge_host(policy, name);
  if (!verdict.allowed() || !has_request_rules(policy, name)) return verdict;
  return refused("it has rules for requests, so a client has to connect to it by that name");
}

}  // namespace

bool is_normal_host(const std::string& host) {
  // The test for ASCII comes first, so that no other text reaches the IDNA library in this process.
  return host.size() <= 253 && std::all_of(host.begin(), host.end(), [](char c) { return c > ' ' && c < 0x7f; }) &&
         normalize_host(host) == host;
}

Router::Router(asio::io_context& io, EgressOwner& owner, GatewayProcess& gateway)
    : io_(io), owner_(owner), gateway_(gateway), limit_(connection_limit()) {}

void Router::set_policy(Policy policy, const std::string& spared) {
  spared_host_ = spared;
  earlier_policy_ = std::exchange(policy_, std::move(policy));
  cut([this](const Passage& passage) { return passage.stage == Passage::Stage::Routed && !allows(passage); });
}

void Router::cut_visitors() {
  cut([](const Passage& passage) { return passage.stage == Passage::Stage::Visiting; });
}

void Router::cut(const std::function<bool(const Passage&)>& is_doomed) {
  CutConnections order;
  for (const auto& [id, passage] : passages_) {
    if (!is_doomed(*passage)) continue;
    passage->stage = Passage::Stage::Cut;
    order.connections.push_back(id);
  }
  if (!order.connections.empty()) gateway_.enforce(order);
}

bool Router::allows(const Passage& passage) const {
  const Endpoint& target = passage.target;
  const Policy& policy = policy_for(target.host);
  const auto is_allowed = [&](const Address& address) { return judge_address(policy, target, address).allowed(); };
  const bool is_unread = passage.stage == Passage::Stage::Routed && !passage.is_read;
  return judge_host(policy, target).allowed() && !(is_unread && has_request_rules(policy, target)) &&
         std::all_of(passage.addresses.begin(), passage.addresses.end(), is_allowed) &&
         (passage.server_name.empty() || judge_other_name(policy, {passage.server_name, target.port}).allowed());
}

void Router::require_still_allowed(const Passage& passage) const {
  if (!allows(passage)) turn_away(Rebuff::Forbidden, "the rules changed while the server was being reached");
}

bool Router::has_room() {
  constexpr int64_t kQuietMs = 10'000;
  if (passages_.size() + dialling_ < limit_) return true;
  if (now_ms() - told_of_limit_ < kQuietMs) return false;
  told_of_limit_ = now_ms();
  const std::string rule = fmt::format("the session has {} connections open, which is its limit", limit_);
  journal_if_possible(owner_.session, RefusalEvent{"network", RefusalKind::Request, "a new connection", rule});
  owner_.tell_both(fmt::format("refused a new connection ({}); close some, or stop the job that holds them", rule));
  return false;
}

void Router::admit_name_client(Fd client) {
  set_nonblocking(client.get());
  if (gateway_.start()) gateway_.send(ServeNameClient{share(std::move(client))});
}

void Router::admit(Fd client, std::optional<Endpoint> target) {
  if (!has_room() || (!target && !gateway_.start())) return reset_connection(std::move(client));
  if (target) return in_background(io_, hand_over(std::move(client), std::move(*target)));
  passages_[++last_id_] = std::make_shared<Passage>(Passage{.client = other_end_of(client)});
  gateway_.send(ServeClient{last_id_, share(std::move(client)), {}});
}

void Router::admit_visitor(Fd visitor, Fd server, Visitor from) {
  if (!has_room() || !gateway_.start()) return reset_connection(std::move(visitor));
  passages_[++last_id_] = std::make_shared<Passage>(
      Passage{from == Visitor::OfMachine ? Passage::Stage::Visiting : Passage::Stage::Inside});
  gateway_.send(ServeVisitor{last_id_, share(std::move(visitor)), share(std::move(server))});
}

Async<> Router::hand_over(Fd client, Endpoint target) {
  const auto passage = std::make_shared<Passage>();
  passage->target = std::move(target);
  std::optional<Route> found;
  ++dialling_;
  try {
    found = co_await route(*passage);
  } catch (const TurnedAway&) {
    // A client that speaks no proxy protocol cannot be told why.
  }
  --dialling_;
  if (!found || !gateway_.start()) co_return reset_connection(std::move(client));
  passages_[++last_id_] = passage;
  gateway_.send(ServeClient{last_id_, share(std::move(client)), std::move(found)});
}

Async<Route> Router::answer(Dial question) {
  const auto known = passages_.find(question.connection);
  if (known == passages_.end() || known->second->stage != Passage::Stage::Greeting ||
      !is_normal_host(question.target.host) || question.target.port == 0)
    turn_away(Rebuff::BadRequest, "the request names no host in a plain spelling");
  const std::shared_ptr<Passage> passage = known->second;
  // Java cannot be told to give the token.
  if (question.lacks_token && !owner_.is_from_job(passage->client)) {
    passage->stage = Passage::Stage::Refused;
    turn_away(Rebuff::LoginNeeded, "this proxy serves only its own session");
  }
  passage->target = question.target;
  co_return co_await route(*passage);
}

Async<Route> Router::route(Passage& passage) {
  const Endpoint& target = passage.target;
  passage.stage = Passage::Stage::Dialling;
  try {
    require(target, judge_host(policy_for(target.host), target));
    Route found = co_await dial(passage);
    require_still_allowed(passage);
    journal(owner_.session, ConnectEvent{target.host, target.port, found.address});
    owner_.audit->note(policy_, "connect to " + target.text(), [&](const Policy& audited) {
      auto objection = ceiling_on_host(audited, target);
      return objection || found.address.empty() ? objection : ceiling_on_address(audited, target, passage.addresses[0]);
    });
    owner_.on_connect(target);
    // Taking in the host's content may have tainted the session.
    require_still_allowed(passage);
    passage.is_read = found.has_request_rules = has_request_rules(policy_for(target.host), target);
    // Opening TLS can break a client, which a file in audit mode must not do.
    if (!passage.is_read) {
      owner_.audit->note(policy_, "leave the requests to " + target.text() + " unread",
                         [&](const Policy& audited) { return judge_request(audited, target, std::nullopt); });
    }
    passage.stage = Passage::Stage::Routed;
    co_return found;
  } catch (const TurnedAway&) {
    passage.stage = Passage::Stage::Refused;
    throw;
  } catch (const Error& error) {
    passage.stage = Passage::Stage::Refused;
    turn_away(Rebuff::Unreachable, error.what());
  }
}

Verdict Router::judge_dialling(const Endpoint& target, const Address& address) const {
  Verdict verdict = judge_address(policy_for(target.host), target, address);
  if (verdict.allowed() && scope_of(address.text) == Scope::Loopback &&
      dashboard_ports(owner_.session.state()).contains(target.port))
    return refused(kDashboardRule);
  return verdict;
}

/// The name is resolved once, so what is dialled is what was judged.
Async<Route> Router::dial(Passage& passage) {
  const Endpoint& target = passage.target;
  Route found{target};
  const Dialer::TimeLeft time_left = [this, &passage, deadline = std::chrono::steady_clock::now() + kDialPatience] {
    require_still_allowed(passage);
    const Duration left = deadline - std::chrono::steady_clock::now();
    if (left <= Duration::zero()) fail("it took too long");
    return left;
  };
  try {
    auto proxy = upstream_for(owner_.record.user_environment, target);
    const auto addresses = co_await dialer_.addresses_of(target.host, time_left());
    if (!addresses) fail("the look-up of its name took too long");
    std::optional<Verdict> refusal;
    for (const Address& address : *addresses) {
      const Verdict verdict = judge_dialling(target, address);
      if (verdict.allowed()) {
        passage.addresses.push_back(address);
      } else {
        refusal = verdict;
      }
    }
    // The user's proxy may pick any of the addresses.
    if (refusal && (proxy || passage.addresses.empty())) require(target, *refusal);
    // A service on this machine is nothing that a proxy could reach.
    if (!passage.addresses.empty() && scope_of(passage.addresses[0].text) == Scope::Loopback) proxy.reset();
    if (proxy) {
      Fd socket = co_await dialer_.connect_through(*proxy, target, time_left);
      found.server = share(std::move(socket));
      if (target.port == 80) found.proxy_login = proxy->authorization;
    } else {
      Dialer::Line line = co_await Dialer::connect(passage.addresses, target.port, time_left);
      std::erase_if(passage.addresses, [&](const Address& each) { return each.text != line.address; });
      found.server = share(std::move(line.socket));
      found.address = line.address;
    }
  } catch (const Error& error) {
    const std::string text = fmt::format("{} is allowed, but could not be reached: {}", target.text(), error.what());
    journal_if_possible(owner_.session, FailureEvent{target.host, target.port, error.what()});
    owner_.tell_model(text);
    turn_away(Rebuff::Unreachable, text);
  }
  co_return found;
}

void Router::answer(const NameServer& question) {
  const Endpoint& target = target_of(question.connection);
  if (!question.host || !is_normal_host(*question.host))
    return require(target, refused("on ports 80 and 443 a request has to name its host"));
  const Endpoint other{*question.host, target.port};
  require(other, judge_other_name(policy_, other));
  passages_.at(question.connection)->server_name = other.host;
}

void Router::answer(const JudgeRequest& question) {
  const Endpoint& target = target_of(question.connection);
  const auto judge_in = [&](const Policy& policy) { return judge_request(policy, target, question.request); };
  const Verdict verdict = judge_in(policy_for(target.host));
  if (!verdict.allowed()) turn_away(Rebuff::Forbidden, verdict.rule.text);
  if (const auto& request = question.request) {
    const std::string line = request->method + " " + request->target.substr(0, request->target.find('?'));
    owner_.audit->note(policy_, fmt::format("send {} to {}", escape_controls(line.substr(0, 200)), target.text()),
                       judge_in);
  }
}

const Endpoint& Router::target_of(ConnectionId id) const {
  const auto known = passages_.find(id);
  if (known == passages_.end() || !known->second->has_route()) fail("it spoke of a connection that has no route");
  return known->second->target;
}

void Router::note(const ConnectionClosed& closed) {
  const auto known = passages_.extract(closed.connection);
  if (known.empty() || known.mapped()->stage == Passage::Stage::Dialling)
    fail("it closed a connection that it did not have");
  const Endpoint& target = known.mapped()->target;
  if (closed.relayed && known.mapped()->has_route())
    journal_if_possible(owner_.session, CloseEvent{target.host, target.port, closed.sent, closed.received});
}

void Router::note(const RequestRefused& refused) {
  const std::string what =
      escape_controls(refused.request.substr(0, 1000)) + " to " + target_of(refused.connection).text();
  const std::string rule = escape_controls(refused.rule.substr(0, 1000));
  if (const auto wanted = parse_login_secret(refused.wanted_secret)) {
    const UseSecret access{wanted->text()};
    return owner_.tell_both(
        report_refusal(owner_.session, policy_, {"network", "send " + what, access, cordon::refused(rule, access)}));
  }
  journal_if_possible(owner_.session, RefusalEvent{"network", RefusalKind::Request, what, rule});
  owner_.tell_model(fmt::format("refused to send {} ({})", what, rule));
}

void Router::require(const Endpoint& endpoint, const Verdict& verdict) {
  if (!verdict.allowed()) turn_away(Rebuff::Forbidden, refuse(endpoint, verdict));
}

std::string Router::refuse(const Endpoint& endpoint, const Verdict& verdict) {
  const std::string target = endpoint.port == 0 ? endpoint.host : endpoint.text();
  const std::string action = (endpoint.port == 0 ? "look up " : "connect to ") + target;
  RefusalEvent entry;
  entry.host = endpoint.host;
  entry.port = endpoint.port;
  std::string text = report_refusal(owner_.session, policy_, {"network", action, Connect{target}, verdict}, entry);
  owner_.tell_both(text);
  return text;
}

}  // namespace cordon
