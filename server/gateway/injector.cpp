#include "gateway/injector.hpp"

#include "gateway/http_peer.hpp"
#include "os/error.hpp"
#include "policy/address.hpp"

namespace cordon {
namespace {

void drop_fields(HttpFields& fields, std::initializer_list<std::string_view> names) {
  std::erase_if(fields, [&](const auto& field) { return is_one_of(lower(field.first), names); });
}

std::string fields_of(const HttpFields& fields) {
  std::string text;
  for (const auto& [name, value] : fields) text += fmt::format("{}: {}\r\n", name, value);
  return text + "\r\n";
}

class Injector {
 public:
  Injector(GatewayContext& context, Opened opened)
      : context_(context),
        opened_(std::move(opened)),
        speaks_ssh_(opened_.received.starts_with("SSH-")),
        client_(opened_.tunnel->near, std::move(opened_.received)),
        server_(opened_.tunnel->far) {}

  Async<> run() {
    std::optional<TurnedAway> failure;
    bool broken = false;
    try {
      if (speaks_ssh_) co_await judge(std::nullopt);
      const TlsContext own =
          opened_.tls ? context_.vault.authority().server_context(opened_.route.target.host) : nullptr;
      if (own) co_await client_.accept_tls(own.get());
      for (bool more = true; more;) more = co_await exchange();
      co_await client_.finish();
    } catch (const TurnedAway& refusal) {
      failure = refusal;
    } catch (const Error& error) {
      failure = TurnedAway{Rebuff::Unreachable, error.what()};
    } catch (const boost::system::system_error&) {
      broken = true;
    }
    if (broken || (failure && replying_)) opened_.tunnel->abort();
    if (failure && !replying_) co_await refuse(*failure);
  }

 private:
  struct Framing {
    bool may_chunk;
    bool keeps_alive;
  };

  /// False if the connection has to end.
  Async<bool> exchange() {
    auto request = co_await client_.read_request();
    if (!request) co_return false;
    action_ = escape_controls(request->method.substr(0, 20) + " " +
                              request->target.substr(0, request->target.find('?')).substr(0, 200));
    require_plain_request(*request);
    const WebRequest asked{request->method, request->target, request->field("content-type")};
    co_await judge(asked);
    // The server proves who it is before any secret is put in.
    if (opened_.tls && !std::exchange(connected_, true))
      co_await server_.connect_tls(context_.vault.client().get(), opened_.route.target.host);
    const bool waits = lower(request->field("expect")) == "100-continue";
    // A server that does not read a body would take it for the next request, which nobody has judged.
    const bool is_last = opened_.route.has_request_rules && !client_.body_done();
    const std::string head = co_await head_for_server(*request, is_last);
    if (waits) co_await client_.write("HTTP/1.1 100 Continue\r\n\r\n");
    co_await server_.write(head);
    opened_.tunnel->sent += head.size();
    const bool sent = co_await send_body();
    HttpResponse response = co_await server_.read_response(request->method);
    const bool modern = request->version == "HTTP/1.1";
    const Framing framing{.may_chunk = modern,
                          .keeps_alive = modern && sent && !is_last && client_.keep_alive() && server_.keep_alive()};
    co_await send_reply(std::move(response), framing);
    co_return framing.keeps_alive;
  }

  Async<> judge(std::optional<WebRequest> request) {
    const JudgeRequest question{opened_.id, std::move(request)};
    if (opened_.route.has_request_rules) co_await context_.supervisor.ask(question);
  }

  /// Behind one address are many sites, and the secret is for one of them.
  void require_plain_request(const HttpHead& request) const {
    const auto count = [&](const char* name) {
      return std::count_if(request.fields.begin(), request.fields.end(),
                           [&](const auto& field) { return lower(field.first) == name; });
    };
    const std::string spelled = request.field("host");
    const auto named = spelled.find_first_of("/@") == std::string::npos ? parse_endpoint(spelled) : std::nullopt;
    const std::string& host = opened_.route.target.host;
    if (count("host") != 1 || !named || (named->host != host && !(is_localhost(named->host) && is_localhost(host))))
      turn_away(Rebuff::Forbidden, "its Host header names another host");
    if (!request.target.starts_with('/') || count("content-type") > 1 ||
        (count("transfer-encoding") > 0 && !client_.chunked()))
      turn_away(Rebuff::BadRequest, "servers could read it in two ways");
  }

  Async<std::string> head_for_server(HttpHead request, bool is_last) {
    // A reply has to be readable, or an echo of the secret could not be taken out.
    may_echo_ = !context_.vault.spellings().empty();
    if (may_echo_) {
      drop_fields(request.fields, {"accept-encoding"});
      request.fields.emplace_back("Accept-Encoding", "identity");
    }
    drop_fields(request.fields,
                {"te", "upgrade", "connection", "expect", "proxy-authorization", "transfer-encoding",
                 "x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url"});
    if (client_.chunked()) drop_fields(request.fields, {"content-length"});
    const SecretTransport needed = opened_.tls ? SecretTransport::Tls : SecretTransport::TlsOrPlain;
    SpendSecrets spend{opened_.id, {}, action_};
    if (!opened_.route.proxy_login) spend.names = context_.vault.inject(request, opened_.route, needed);
    if (!spend.names.empty()) co_await context_.supervisor.ask(spend);
    if (client_.chunked()) request.fields.emplace_back("Transfer-Encoding", "chunked");
    if (is_last) request.fields.emplace_back("Connection", "close");
    if (const auto& login = opened_.route.proxy_login) {
      if (is_one_of(lower(request.method), {"trace", "track"}))
        turn_away(Rebuff::BadRequest, "the user's proxy would echo its password");
      request.target = "http://" + opened_.route.target.text() + request.target;
      if (!login->empty()) request.fields.emplace_back("Proxy-Authorization", *login);
    }
    co_return fmt::format("{} {} HTTP/1.1\r\n{}", request.method, request.target, fields_of(request.fields));
  }

  /// False if the server stopped reading, as one does that has refused the request already.
  Async<bool> send_body() {
    for (bool ended = client_.body_done(); !ended;) {
      const std::string_view piece = co_await client_.read_body();
      ended = piece.empty();
      opened_.tunnel->sent += piece.size();
      try {
        if (client_.chunked()) {
          co_await server_.write_chunk(piece);
        } else if (!ended) {
          co_await server_.write(piece);
        }
      } catch (const boost::system::system_error&) {
        co_return false;
      }
    }
    co_return true;
  }

  /// A redirect goes back to the client like any reply. The client follows it with the placeholder.
  Async<> send_reply(HttpResponse response, Framing framing) {
    const bool has_body = !server_.body_done();
    for (const auto& [name, value] : response.fields) {
      if (has_body && (lower(name) == "transfer-encoding" || (may_echo_ && lower(name) == "content-encoding")) &&
          !is_one_of(lower(value), {"identity", "chunked"}))
        turn_away(Rebuff::Unreachable, "the reply is compressed, so an echo of the secret could not be taken out");
    }
    drop_fields(response.fields, {"connection", "transfer-encoding", "alt-svc"});
    if (has_body) drop_fields(response.fields, {"content-length"});
    const bool chunked = has_body && framing.may_chunk;
    if (chunked) response.fields.emplace_back("Transfer-Encoding", "chunked");
    if (!framing.keeps_alive) response.fields.emplace_back("Connection", "close");
    Scrubber scrubber(context_.vault.spellings());
    std::string text = scrubber.whole(
        fmt::format("HTTP/1.1 {} {}\r\n{}", response.status, response.reason, fields_of(response.fields)));
    replying_ = true;
    co_await client_.write(text);
    for (bool ended = !has_body; !ended;) {
      const std::string_view piece = co_await server_.read_body();
      ended = piece.empty();
      opened_.tunnel->received += piece.size();
      text = ended ? scrubber.finish() : scrubber.pass(piece);
      if (text.empty()) continue;
      if (chunked) {
        co_await client_.write_chunk(text);
      } else {
        co_await client_.write(text);
      }
    }
    if (chunked) co_await client_.write_chunk({});
    replying_ = false;
  }

  Async<> refuse(TurnedAway refusal) {
    context_.supervisor.tell(RequestRefused{opened_.id, action_, refusal.text, refusal.wanted_secret});
    refusal.text = fmt::format("refused to send {} to {} ({})", action_, opened_.route.target.text(), refusal.text);
    const std::string reply = gateway_reply(refusal);
    co_await client_.write(reply);
    co_await client_.finish();
  }

  GatewayContext& context_;
  Opened opened_;
  bool speaks_ssh_;
  HttpPeer client_;
  HttpPeer server_;
  std::string action_ = "a request";
  bool may_echo_ = false;  ///< The session has had a secret.
  bool connected_ = false;
  bool replying_ = false;
};

}  // namespace

Async<> relay_requests(GatewayContext& context, Opened opened) {
  Injector injector(context, std::move(opened));
  co_await injector.run();
}

}  // namespace cordon
