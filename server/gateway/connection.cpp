#include "gateway/connection.hpp"

#include <openssl/crypto.h>

#include "gateway/injector.hpp"
#include "os/base64.hpp"
#include "os/error.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

constexpr auto kClientPatience = 5s;
constexpr auto kServerPatience = 30s;
// The supervisor gives up on a server before this, so that the client hears why.
constexpr auto kRoutePatience = kDialPatience + 5s;

bool same_secret(const std::string& a, const std::string& b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string socks_reply(char code) { return "\5"s + code + "\0\1\0\0\0\0\0\0"s; }

}  // namespace

Connection::Connection(GatewayContext& context, ConnectionId id, std::shared_ptr<Tunnel> tunnel)
    : context_(context), id_(id), tunnel_(std::move(tunnel)), deadline_(tunnel_->near.get_executor()) {}

Async<bool> Connection::run(std::optional<Route> route) {
  std::optional<std::string> reply;
  try {
    co_await establish(std::move(route));
  } catch (const TurnedAway& refusal) {
    reply = can_reply_ ? failure_reply(refusal) : "";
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
    co_return false;
  }
  deadline_.cancel();
  if (opened_) {
    Opened opened{id_, tunnel_, route_, inbox_, inbox_[0] == '\x16'};
    co_await relay_requests(context_, std::move(opened));
  } else {
    inbox_ = std::string();
    co_await relay(tunnel_);
  }
  co_return true;
}

void Connection::cut_after(Duration time) {
  deadline_.expires_after(time);
  deadline_.async_wait([tunnel = tunnel_](const ErrorCode& error) {
    if (!error) tunnel->abort();
  });
}

Async<> Connection::establish(std::optional<Route> route) {
  if (!route) {
    cut_after(kClientPatience);
    Dial dial{id_, {}};
    dial.target = co_await greet_proxy_client();
    dial.lacks_token = lacks_token_;
    cut_after(kRoutePatience);
    route = co_await context_.supervisor.ask(dial);
  }
  route_ = std::move(*route);
  tunnel_->attach(route_.server);
  if (protocol_ == Protocol::Socks) co_await say(socks_reply(0));
  if (protocol_ == Protocol::HttpConnect) co_await say("HTTP/1.1 200 Connection established\r\n\r\n");
  can_reply_ = protocol_ == Protocol::HttpRequest;
  if (can_reply_ || route_.target.port == 80 || route_.target.port == 443) {
    cut_after(kClientPatience);
    co_await check_server_name();
  }
  co_await decide_whether_to_open();
  if (!inbox_.empty() && !opened_)
    tunnel_->sent += co_await asio::async_write(tunnel_->far, asio::buffer(inbox_), asio::use_awaitable);
}

Async<> Connection::decide_whether_to_open() {
  const SecretTransport transport = context_.vault.transport_to(route_);
  if (!route_.has_request_rules && (transport == SecretTransport::None || route_.proxy_login)) co_return;
  const auto has_begun = [](std::string_view data) { return data.empty() ? Parse::NeedMore : Parse::Done; };
  cut_after(kServerPatience);
  co_await receive(has_begun);
  opened_ = route_.has_request_rules || inbox_[0] == '\x16' || transport == SecretTransport::TlsOrPlain;
}

Async<> Connection::receive(std::function<Parse(std::string_view)> parse) {
  constexpr size_t kStep = 4096;
  for (Parse result = parse(inbox_); result != Parse::Done; result = parse(inbox_)) {
    if (result == Parse::Bad) turn_away(Rebuff::BadRequest, "this is not a request that the gateway understands");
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

Async<Endpoint> Connection::greet_proxy_client() {
  HttpHead head;
  const auto greeting = [&head](std::string_view data) {
    return data.starts_with('\5') ? Parse::Done : parse_http_head(data, head);
  };
  protocol_ = Protocol::HttpRequest;
  co_await receive(greeting);
  if (inbox_[0] == '\5') co_return co_await greet_socks_client();
  lacks_token_ = !context_.credentials.empty() &&
                 !same_secret(head.field("proxy-authorization"), basic_authorization(context_.credentials));
  if (head.method == "CONNECT") {
    protocol_ = Protocol::HttpConnect;
    inbox_.erase(0, head.length);
  } else if (!lower(head.target).starts_with("http://")) {
    turn_away(Rebuff::BadRequest, "a proxy takes CONNECT, or a whole http:// URL");
  }
  const auto target = parse_endpoint(head.target);
  if (!target) turn_away(Rebuff::BadRequest, "the request names no host in a plain spelling");
  co_return *target;
}

Async<Endpoint> Connection::greet_socks_client() {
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
  if (chosen[1] == '\xff') turn_away(Rebuff::LoginNeeded, "");
  if (login) {
    co_await read(parse_socks_login);
    const bool known = context_.credentials.empty() || same_secret(message.credentials, context_.credentials);
    const std::string answer{'\1', known ? '\0' : '\1'};
    co_await say(answer);
    if (!known) turn_away(Rebuff::LoginNeeded, "");
  }
  can_reply_ = true;
  co_await read(parse_socks_request);
  inbox_.erase(0, message.length);
  const auto host = normalize_host(message.host);
  if (!message.connect || !host || message.port == 0) turn_away(Rebuff::BadRequest, "");
  const Endpoint target{*host, message.port};
  co_return target;
}

// Many sites share one address, and the server picks among them by this name.
Async<> Connection::check_server_name() {
  const auto has_begun = [](std::string_view data) { return data.size() >= 4 ? Parse::Done : Parse::NeedMore; };
  co_await receive(has_begun);
  const bool to_proxy = route_.proxy_login.has_value();
  // Code hosts offer ssh on port 443, and it has no such name.
  if (inbox_.starts_with("SSH-") && route_.target.port == 443 && protocol_ != Protocol::HttpRequest) {
    co_await receive(parse_ssh_banner);
    co_return;
  }
  if (inbox_[0] == '\x16' && !to_proxy) {
    std::string name;
    const auto hello = [&name](std::string_view data) { return parse_tls_server_name(data, name); };
    co_await receive(hello);
    co_await require_name(name);
    co_return;
  }
  HttpHead head;
  const auto request = [&head](std::string_view data) { return parse_http_head(data, head); };
  co_await receive(request);
  can_reply_ = true;
  protocol_ = Protocol::HttpRequest;
  if (head.method == "CONNECT") turn_away(Rebuff::BadRequest, "an allowed host cannot serve as a proxy");
  if (to_proxy && is_one_of(lower(head.method), {"trace", "track"}))
    turn_away(Rebuff::BadRequest, "the user's proxy would echo its password");
  co_await require_name(head.field("host"));
  inbox_.replace(0, head.length,
                 to_proxy && !route_.has_request_rules
                     ? forward_http_head(head, "http://" + route_.target.text(), *route_.proxy_login)
                     : forward_http_head(head));
}

Async<> Connection::require_name(std::string spelled) {
  const auto named = contains(spelled, "/") || contains(spelled, "@") ? std::nullopt : parse_endpoint(spelled);
  if (named ? named->host == route_.target.host : spelled.empty() && is_address(route_.target.host)) co_return;
  const NameServer question{id_, named ? std::optional(named->host) : std::nullopt};
  co_await context_.supervisor.ask(question);
}

std::string Connection::failure_reply(const TurnedAway& refusal) const {
  if (protocol_ == Protocol::Direct) return "";
  if (protocol_ == Protocol::Socks) return socks_reply(refusal.why == Rebuff::Forbidden ? '\2' : '\1');
  return gateway_reply(refusal);
}

}  // namespace cordon
