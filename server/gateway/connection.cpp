#include "gateway/connection.hpp"

#include <openssl/crypto.h>

#include "gateway/injector.hpp"
#include "os/error.hpp"
#include "policy/address.hpp"
#include "session/dashboard_ports.hpp"
#include "session/journal.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

constexpr auto kClientPatience = 5s;
constexpr auto kServerPatience = 30s;
// An address that drops packets, as IPv6 often does, must leave time for the next.
constexpr auto kAddressPatience = 3s;
constexpr size_t kResolverThreads = 8;

/// The status is the HTTP one that fits.
[[noreturn]] void give_up(int status, const std::string& text) { throw Error(text, status); }

bool same_secret(const std::string& a, const std::string& b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string socks_reply(char code) { return "\5"s + code + "\0\1\0\0\0\0\0\0"s; }

/// The timer must go before the tunnel's sockets are used for anything that has no deadline.
void after(asio::steady_timer& timer, std::chrono::seconds delay, std::function<void()> action) {
  timer.expires_after(delay);
  timer.async_wait([action = std::move(action)](const ErrorCode& error) {
    if (!error) action();
  });
}

}  // namespace

Connection::Connection(GatewayContext& context, Tcp::socket client, std::optional<Endpoint> target)
    : context_(context),
      tunnel_(std::make_shared<Tunnel>(std::move(client))),
      deadline_(tunnel_->near.get_executor()),
      target_(std::move(target)) {}

Async<> Connection::run() {
  std::optional<std::string> reply;
  try {
    co_await establish();
  } catch (const Error& error) {
    reply = can_reply_ ? failure_reply(error.status, error.what()) : "";
  } catch (const boost::system::system_error&) {
    reply = "";
  }
  if (reply) {
    ErrorCode ignored;
    if (reply->empty()) {
      tunnel_->abort();
    } else {
      co_await asio::async_write(tunnel_->near, asio::buffer(*reply), into(ignored));
    }
    co_return;
  }
  deadline_.cancel();
  if (opened_) {
    const bool loopback = !address_.empty() && scope_of(address_) == Scope::Loopback;
    Opened opened{tunnel_, *target_, loopback, inbox_, inbox_[0] == '\x16'};
    co_await relay_with_secrets(context_, std::move(opened));
  } else {
    inbox_ = std::string();
    co_await relay(tunnel_);
  }
  const Json entry{
      {"host", target_->host}, {"port", target_->port}, {"sent", tunnel_->sent}, {"received", tunnel_->received}};
  journal_if_possible(context_.session, "close", entry);
}

Async<> Connection::establish() {
  const auto cut = [tunnel = tunnel_] { tunnel->abort(); };
  after(deadline_, kClientPatience, cut);
  if (!target_) co_await greet_proxy_client();
  require(*target_, judge_host(context_.policy_for(target_->host), *target_));
  after(deadline_, kServerPatience, cut);
  co_await dial();
  // The policy may have changed while the server was being reached.
  judge_again();
  const Json entry{{"host", target_->host}, {"port", target_->port}, {"address", address_}};
  journal(context_.session, "connect", entry);
  context_.on_connect(*target_);

  if (protocol_ == Protocol::Socks) co_await say(socks_reply(0));
  if (protocol_ == Protocol::HttpConnect) co_await say("HTTP/1.1 200 Connection established\r\n\r\n");
  can_reply_ = protocol_ == Protocol::HttpRequest;
  if (can_reply_ || target_->port == 80 || target_->port == 443) {
    after(deadline_, kClientPatience, cut);
    co_await check_server_name();
  }
  co_await decide_whether_to_open();
  if (!inbox_.empty() && !opened_)
    tunnel_->sent += co_await asio::async_write(tunnel_->far, asio::buffer(inbox_), asio::use_awaitable);
}

Async<> Connection::decide_whether_to_open() {
  const SecretTransport transport =
      context_.vault.transport_to(*target_, !address_.empty() && scope_of(address_) == Scope::Loopback);
  // For port 80 the user's proxy has been asked for no tunnel.
  if (transport == SecretTransport::None || (upstream_ && target_->port == 80)) co_return;
  const auto has_begun = [](std::string_view data) { return data.empty() ? Parse::NeedMore : Parse::Done; };
  co_await receive(has_begun);
  opened_ = inbox_[0] == '\x16' || transport == SecretTransport::TlsOrPlain;
}

Async<> Connection::receive(std::function<Parse(std::string_view)> parse) {
  constexpr size_t kStep = 4096;
  for (Parse result = parse(inbox_); result != Parse::Done; result = parse(inbox_)) {
    if (result == Parse::Bad) give_up(kBadRequest, "this is not a request that the gateway understands");
    const size_t have = inbox_.size();
    inbox_.resize(have + kStep);
    const size_t count =
        co_await tunnel_->near.async_read_some(asio::buffer(&inbox_[have], kStep), asio::use_awaitable);
    inbox_.resize(have + count);
  }
}

Async<> Connection::say(std::string text) {
  co_await asio::async_write(tunnel_->near, asio::buffer(text), asio::use_awaitable);
}

Async<> Connection::greet_proxy_client() {
  HttpHead head;
  const auto greeting = [&head](std::string_view data) {
    return data.starts_with('\5') ? Parse::Done : parse_http_head(data, head);
  };
  protocol_ = Protocol::HttpRequest;
  co_await receive(greeting);
  if (inbox_[0] == '\5') {
    co_await greet_socks_client();
    co_return;
  }
  if (!context_.credentials.empty() &&
      !same_secret(head.field("proxy-authorization"), basic_authorization(context_.credentials))) {
    give_up(kLoginNeeded, "this proxy serves only its own session");
  }
  if (head.method == "CONNECT") {
    protocol_ = Protocol::HttpConnect;
    inbox_.erase(0, head.length);
  } else if (!lower(head.target).starts_with("http://")) {
    give_up(kBadRequest, "a proxy takes CONNECT, or a whole http:// URL");
  }
  target_ = parse_endpoint(head.target);
  if (!target_) give_up(kBadRequest, "the request names no host in a plain spelling");
}

Async<> Connection::greet_socks_client() {
  protocol_ = Protocol::Socks;
  SocksMessage message;
  const auto read = [&](Parse (*parse)(std::string_view, SocksMessage&)) {
    inbox_.erase(0, message.length);
    return receive([&message, parse](std::string_view data) { return parse(data, message); });
  };
  can_reply_ = false;
  co_await read(parse_socks_greeting);
  const bool login = !context_.credentials.empty() || message.methods.find('\0') == std::string::npos;
  const char method = login ? '\2' : '\0';
  const std::string chosen{'\5', message.methods.find(method) == std::string::npos ? '\xff' : method};
  co_await say(chosen);
  if (chosen[1] == '\xff') give_up(kLoginNeeded, "");
  if (login) {
    co_await read(parse_socks_login);
    const bool known = context_.credentials.empty() || same_secret(message.credentials, context_.credentials);
    const std::string answer{'\1', known ? '\0' : '\1'};
    co_await say(answer);
    if (!known) give_up(kLoginNeeded, "");
  }
  can_reply_ = true;
  co_await read(parse_socks_request);
  inbox_.erase(0, message.length);
  const auto host = normalize_host(message.host);
  if (!message.connect || !host || message.port == 0) give_up(kBadRequest, "");
  target_ = Endpoint{*host, message.port};
}

Async<Strings> Connection::resolve(std::string host) {
  if (is_address(host) || host == "localhost") co_return look_up(host);
  if (!context_.resolvers) context_.resolvers.emplace(kResolverThreads);
  const auto found = std::make_shared<Strings>();
  // The other thread must not be the last to hold the tunnel.
  asio::post(*context_.resolvers, [host, found, waiting = std::weak_ptr(tunnel_), back = tunnel_->near.get_executor()] {
    asio::post(back, [addresses = look_up(host), found, waiting] {
      *found = addresses;
      if (const auto tunnel = waiting.lock()) tunnel->wakeup.cancel();
    });
  });
  ErrorCode woken;
  tunnel_->wakeup.expires_after(kServerPatience);
  co_await tunnel_->wakeup.async_wait(into(woken));
  co_return *found;
}

Async<> Connection::connect(Strings addresses, uint16_t port) {
  ErrorCode error = asio::error::host_not_found;
  for (size_t i = 0; i < addresses.size() && error && !tunnel_->aborted; ++i) {
    tunnel_->far.close(error);
    asio::steady_timer patience(tunnel_->far.get_executor());
    if (i + 1 < addresses.size()) {
      after(patience, kAddressPatience, [tunnel = tunnel_] {
        ErrorCode ignored;
        tunnel->far.cancel(ignored);
      });
    }
    const Tcp::endpoint endpoint(asio::ip::make_address(addresses[i]), port);
    co_await tunnel_->far.async_connect(endpoint, into(error));
    if (!error && !upstream_) address_ = addresses[i];
  }
  if (error)
    fail("{}{}", upstream_ ? "the user's proxy: " : "",
         error == asio::error::host_not_found ? "the name does not resolve" : error.message());
}

Async<> Connection::dial() {
  std::optional<Verdict> refusal;
  try {
    upstream_ = upstream_for(context_.user_environment, *target_);
    Strings addresses = co_await resolve(target_->host);
    // Resolved once: what is dialled is what was checked.
    std::erase_if(addresses, [&](const std::string& address) {
      const bool own = scope_of(address) == Scope::Public && is_own_address(address);
      Verdict verdict = judge_address(context_.policy_for(target_->host), *target_, address, own);
      if (verdict.allowed() && scope_of(address) == Scope::Loopback &&
          dashboard_ports(context_.session.state()).contains(target_->port))
        verdict = {Decision::Deny, kDashboardRule};
      if (verdict.allowed()) {
        checked_[address] = own;
      } else {
        refusal = verdict;
      }
      return !verdict.allowed();
    });
    if (!addresses.empty() && !upstream_) refusal.reset();
    // A service on this machine is nothing that a proxy could reach.
    if (!addresses.empty() && scope_of(addresses[0]) == Scope::Loopback) upstream_.reset();
    if (!refusal) {
      if (upstream_) addresses = co_await resolve(upstream_->endpoint.host);
      co_await connect(addresses, upstream_ ? upstream_->endpoint.port : target_->port);
      // Proxies seldom allow CONNECT to port 80, so there the request itself is passed on.
      if (upstream_ && target_->port != 80) co_await open_tunnel_upstream();
    }
  } catch (const Error& error) {
    const std::string text = fmt::format("{} is allowed, but could not be reached: {}", target_->text(), error.what());
    const Json entry{{"host", target_->host}, {"port", target_->port}, {"reason", error.what()}};
    journal_if_possible(context_.session, "failure", entry);
    context_.on_failure(text);
    give_up(kBadGateway, text);
  }
  if (refusal) require(*target_, *refusal);
}

Async<> Connection::open_tunnel_upstream() {
  std::string text = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target_->text());
  if (!upstream_->authorization.empty()) text += "Proxy-Authorization: " + upstream_->authorization + "\r\n";
  text += "\r\n";
  co_await asio::async_write(tunnel_->far, asio::buffer(text), asio::use_awaitable);
  // Byte by byte, because what follows the head is the server's.
  for (text.clear(); !text.ends_with("\r\n\r\n");) {
    char byte = 0;
    ErrorCode error;
    co_await tunnel_->far.async_read_some(asio::buffer(&byte, 1), into(error));
    if (error || text.size() > 16'384) fail("the user's proxy gave no answer");
    text += byte;
  }
  const std::string status = text.substr(0, text.find('\r'));
  if (!wildcard_match("HTTP/1.? 2??*", status))
    fail("the user's proxy answered {}", escape_controls(status.substr(0, 100)));
}

// Many sites share one address, and the server picks among them by this name.
Async<> Connection::check_server_name() {
  const auto has_begun = [](std::string_view data) { return data.size() >= 4 ? Parse::Done : Parse::NeedMore; };
  co_await receive(has_begun);
  const bool to_proxy = upstream_ && target_->port == 80;
  // Code hosts offer ssh on port 443, and it has no such name.
  if (inbox_.starts_with("SSH-") && target_->port == 443 && protocol_ != Protocol::HttpRequest) {
    co_await receive(parse_ssh_banner);
    co_return;
  }
  if (inbox_[0] == '\x16' && !to_proxy) {
    std::string name;
    const auto hello = [&name](std::string_view data) { return parse_tls_server_name(data, name); };
    co_await receive(hello);
    require_name(name);
    co_return;
  }
  HttpHead head;
  const auto request = [&head](std::string_view data) { return parse_http_head(data, head); };
  co_await receive(request);
  can_reply_ = true;
  protocol_ = Protocol::HttpRequest;
  if (head.method == "CONNECT") give_up(kBadRequest, "an allowed host cannot serve as a proxy");
  if (to_proxy && is_one_of(lower(head.method), {"trace", "track"}))
    give_up(kBadRequest, "the user's proxy would echo its password");
  require_name(head.field("host"));
  inbox_.replace(0, head.length,
                 to_proxy ? forward_http_head(head, "http://" + target_->text(), upstream_->authorization)
                          : forward_http_head(head));
}

void Connection::require_name(const std::string& spelled) {
  if (spelled.empty() && is_address(target_->host)) return;
  const auto named = contains(spelled, "/") || contains(spelled, "@") ? std::nullopt : parse_endpoint(spelled);
  if (!named) {
    require(*target_, {Decision::Deny, "on ports 80 and 443 a request has to name its host"});
  } else if (named->host != target_->host) {
    const Endpoint other{named->host, target_->port};
    require(other, judge_host(context_.policy, other));
    server_name_ = other.host;
  }
}

void Connection::require(const Endpoint& endpoint, const Verdict& verdict) {
  if (verdict.allowed()) return;
  give_up(kForbidden, context_.on_refusal(endpoint, verdict));
}

void Connection::judge_again() {
  if (!target_) return;
  const Policy& policy = context_.policy_for(target_->host);
  // The user's proxy may have dialled any of them.
  const auto still_allowed = [&](const auto& checked) {
    return (!address_.empty() && checked.first != address_) ||
           judge_address(policy, *target_, checked.first, checked.second).allowed();
  };
  const bool allowed = judge_host(policy, *target_).allowed() &&
                       std::all_of(checked_.begin(), checked_.end(), still_allowed) &&
                       (server_name_.empty() || judge_host(policy, {server_name_, target_->port}).allowed());
  if (!allowed) tunnel_->abort();
}

std::string Connection::failure_reply(int status, const std::string& text) const {
  if (protocol_ == Protocol::Direct) return "";
  if (protocol_ == Protocol::Socks) return socks_reply(status == kForbidden ? '\2' : '\1');
  return gateway_reply(status, text);
}

}  // namespace cordon
