#include "gateway/injector.hpp"

#include "gateway/http_peer.hpp"
#include "os/error.hpp"
#include "policy/address.hpp"
#include "session/journal.hpp"

namespace cordon {
namespace {

void drop_fields(HttpHead& head, std::initializer_list<std::string_view> names) {
  std::erase_if(head.fields, [&](const auto& field) { return is_one_of(lower(field.first), names); });
}

std::string fields_of(const HttpHead& head) {
  std::string text;
  for (const auto& [name, value] : head.fields) text += fmt::format("{}: {}\r\n", name, value);
  return text + "\r\n";
}

class Injector {
 public:
  Injector(GatewayContext& context, Opened opened)
      : context_(context),
        opened_(std::move(opened)),
        client_(opened_.tunnel->near, std::move(opened_.received)),
        server_(opened_.tunnel->far) {}

  Async<> run() {
    std::optional<Error> failure;
    bool broken = false;
    try {
      const TlsContext own = opened_.tls ? context_.vault.authority().server_context(opened_.target.host) : nullptr;
      if (own) co_await client_.accept_tls(own.get());
      for (bool more = true; more;) more = co_await exchange();
      co_await client_.finish();
    } catch (const Error& error) {
      failure = error;
    } catch (const boost::system::system_error&) {
      broken = true;
    }
    if (broken || (failure && replying_)) opened_.tunnel->abort();
    if (failure && !replying_) co_await refuse(*failure);
  }

 private:
  /// False if the connection has to end.
  Async<bool> exchange() {
    auto request = co_await client_.read_request();
    if (!request) co_return false;
    action_ = escape_controls(request->method.substr(0, 20) + " " +
                              request->target.substr(0, request->target.find('?')).substr(0, 200));
    require_plain_request(*request);
    // Before any secret is put in.
    if (opened_.tls && !std::exchange(connected_, true))
      co_await server_.connect_tls(context_.vault.client().get(), opened_.target.host);
    const bool waits = lower(request->field("expect")) == "100-continue";
    const std::string head = head_for_server(*request);
    if (waits) co_await client_.write("HTTP/1.1 100 Continue\r\n\r\n");
    co_await server_.write(head);
    opened_.tunnel->sent += head.size();
    const bool sent = co_await send_body();
    HttpHead response = co_await server_.read_response(request->method);
    const bool more = sent && client_.keep_alive() && server_.keep_alive() && request->version == "HTTP/1.1";
    co_await send_reply(std::move(response), more, request->version == "HTTP/1.1");
    co_return more;
  }

  /// Behind one address are many sites, and the secret is for one of them.
  void require_plain_request(const HttpHead& request) const {
    const auto count = [&](const char* name) {
      return std::count_if(request.fields.begin(), request.fields.end(),
                           [&](const auto& field) { return lower(field.first) == name; });
    };
    const std::string spelled = request.field("host");
    const auto named = spelled.find_first_of("/@") == std::string::npos ? parse_endpoint(spelled) : std::nullopt;
    const std::string& host = opened_.target.host;
    if (count("host") != 1 || !named || (named->host != host && !(is_localhost(named->host) && is_localhost(host))))
      throw Error("its Host header names another host", kForbidden);
    if (!request.target.starts_with('/') || (count("transfer-encoding") > 0 && !client_.chunked()))
      throw Error("servers could read it in two ways", kBadRequest);
  }

  std::string head_for_server(HttpHead request) {
    // A reply has to be readable, or an echo of the secret could not be taken out.
    drop_fields(request,
                {"accept-encoding", "te", "upgrade", "connection", "expect", "proxy-authorization", "transfer-encoding",
                 "x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url"});
    if (client_.chunked()) drop_fields(request, {"content-length"});
    const Strings used = context_.vault.inject(request, opened_.target, opened_.loopback,
                                               opened_.tls ? SecretTransport::Tls : SecretTransport::TlsOrPlain);
    for (const auto& name : used) {
      journal(context_.session, "secret",
              {{"name", name}, {"host", opened_.target.host}, {"port", opened_.target.port}, {"request", action_}});
    }
    request.fields.emplace_back("Accept-Encoding", "identity");
    if (client_.chunked()) request.fields.emplace_back("Transfer-Encoding", "chunked");
    return fmt::format("{} {} HTTP/1.1\r\n{}", request.method, request.target, fields_of(request));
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
  Async<> send_reply(HttpHead response, bool more, bool may_chunk) {
    const bool has_body = !server_.body_done();
    for (const auto& [name, value] : response.fields) {
      if (has_body && is_one_of(lower(name), {"content-encoding", "transfer-encoding"}) &&
          !is_one_of(lower(value), {"identity", "chunked"}))
        throw Error("the reply is compressed, so an echo of the secret could not be taken out", kBadGateway);
    }
    drop_fields(response, {"connection", "transfer-encoding", "alt-svc"});
    if (has_body) drop_fields(response, {"content-length"});
    const bool chunked = has_body && may_chunk;
    if (chunked) response.fields.emplace_back("Transfer-Encoding", "chunked");
    if (!more) response.fields.emplace_back("Connection", "close");
    Scrubber scrubber(context_.vault.spellings());
    std::string text =
        scrubber.whole(fmt::format("HTTP/1.1 {} {}\r\n{}", response.target, response.method, fields_of(response)));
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

  Async<> refuse(Error error) {
    const std::string target = opened_.target.text();
    const Json entry{
        {"tool", "network"}, {"kind", "request"}, {"target", action_ + " to " + target}, {"rule", error.what()}};
    journal_if_possible(context_.session, "refusal", entry);
    const std::string text = fmt::format("refused to send {} to {} ({})", action_, target, error.what());
    context_.on_failure(text);
    const std::string reply = gateway_reply(error.status, text);
    co_await client_.write(reply);
    co_await client_.finish();
  }

  GatewayContext& context_;
  Opened opened_;
  HttpPeer client_;
  HttpPeer server_;
  std::string action_ = "a request";
  bool connected_ = false;
  bool replying_ = false;
};

}  // namespace

Async<> relay_with_secrets(GatewayContext& context, Opened opened) {
  Injector injector(context, std::move(opened));
  co_await injector.run();
}

}  // namespace cordon
