#include "gateway/http_peer.hpp"

#include <openssl/x509v3.h>

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>

#include "os/error.hpp"
#include "policy/host.hpp"

namespace cordon {
namespace {

namespace http = boost::beast::http;

constexpr size_t kPiece = 65'536;

std::string text_from(boost::beast::string_view view) { return {view.data(), view.size()}; }

template <typename Message>
HttpFields fields_from(const Message& message) {
  HttpFields fields;
  for (const auto& field : message) fields.emplace_back(text_from(field.name_string()), text_from(field.value()));
  return fields;
}

}  // namespace

struct HttpPeer::Parts {
  Tcp::socket& socket;
  std::string inbox;
  std::optional<asio::ssl::context> context = {};
  std::optional<asio::ssl::stream<Tcp::socket&>> tls = {};
  std::optional<http::request_parser<http::buffer_body>> request = {};
  std::optional<http::response_parser<http::buffer_body>> response = {};
  std::string piece = std::string(kPiece, '\0');

  template <typename Use>
  auto with_parser(Use use) {
    return request ? use(*request) : use(*response);
  }

  void start_tls(SSL_CTX* shared) {
    SSL_CTX_up_ref(shared);
    tls.emplace(socket, context.emplace(shared));
  }

  template <typename Parser>
  void restart(std::optional<Parser>& parser) {
    request.reset();
    response.reset();
    parser.emplace();
    parser->header_limit(kPiece);
    parser->body_limit(UINT64_MAX);
  }

  /// False at the end of the stream.
  Async<bool> receive() {
    if (inbox.size() > 2 * kPiece) turn_away(Rebuff::BadRequest, "a line of the message is too long");
    ErrorCode error;
    size_t count = 0;
    if (tls) {
      count = co_await tls->async_read_some(asio::buffer(piece), into(error));
    } else {
      count = co_await socket.async_read_some(asio::buffer(piece), into(error));
    }
    inbox.append(piece, 0, count);
    if (error && error != asio::error::eof && error != asio::ssl::error::stream_truncated)
      throw boost::system::system_error(error);
    co_return !error;
  }

  /// False if the parser needs more than has arrived.
  bool parse() {
    if (inbox.empty()) return false;
    ErrorCode error;
    inbox.erase(0, with_parser([&](auto& parser) { return parser.put(asio::buffer(inbox), error); }));
    if (error && error != http::error::need_more && error != http::error::need_buffer)
      turn_away(Rebuff::BadRequest, "this is not HTTP/1.1: " + error.message());
    return error != http::error::need_more;
  }

  Async<bool> receive_head() {
    while (!with_parser([](auto& parser) { return parser.is_header_done(); })) {
      if (parse()) continue;
      const bool more = co_await receive();
      if (!more) co_return false;
    }
    co_return true;
  }
};

HttpPeer::HttpPeer(Tcp::socket& socket, std::string received) : parts_(new Parts{socket, std::move(received)}) {
  ErrorCode ignored;
  socket.set_option(Tcp::no_delay(true), ignored);
}

HttpPeer::~HttpPeer() = default;

Async<> HttpPeer::accept_tls(ssl_ctx_st* context) {
  parts_->start_tls(context);
  const size_t used = co_await parts_->tls->async_handshake(
      asio::ssl::stream_base::server, asio::buffer(std::as_const(parts_->inbox)), asio::use_awaitable);
  parts_->inbox.erase(0, used);
}

Async<> HttpPeer::connect_tls(ssl_ctx_st* context, std::string host) {
  parts_->start_tls(context);
  SSL* connection = parts_->tls->native_handle();
  SSL_set_verify(connection, SSL_VERIFY_PEER, nullptr);
  const bool named = is_address(host) ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection), host.c_str()) == 1
                                      : X509_VERIFY_PARAM_set1_host(SSL_get0_param(connection), host.c_str(), 0) == 1 &&
                                            SSL_set_tlsext_host_name(connection, host.c_str()) == 1;
  if (!named) fail("cannot ask for the certificate of {}", host);
  ErrorCode error;
  co_await parts_->tls->async_handshake(asio::ssl::stream_base::client, into(error));
  const long result = SSL_get_verify_result(connection);
  if (result != X509_V_OK) fail("the certificate of {} is not valid: {}", host, X509_verify_cert_error_string(result));
  if (error) fail("TLS with {} failed: {}", host, error.message());
}

Async<std::optional<HttpHead>> HttpPeer::read_request() {
  parts_->restart(parts_->request);
  const bool whole = co_await parts_->receive_head();
  if (!whole) co_return std::nullopt;
  const auto& request = parts_->request->get();
  HttpHead head{text_from(request.method_string()), text_from(request.target()),
                request.version() == 10 ? "HTTP/1.0" : "HTTP/1.1", fields_from(request)};
  co_return head;
}

Async<HttpResponse> HttpPeer::read_response(std::string method) {
  do {
    parts_->restart(parts_->response);
    parts_->response->skip(method == "HEAD" || method == "CONNECT");
    const bool whole = co_await parts_->receive_head();
    if (!whole) throw boost::system::system_error(asio::error::eof);
  } while (parts_->response->get().result_int() < 200);
  const auto& response = parts_->response->get();
  HttpResponse head{response.result_int(), text_from(response.reason()), fields_from(response)};
  co_return head;
}

Async<std::string_view> HttpPeer::read_body() {
  Parts& parts = *parts_;
  auto& body = *parts.with_parser([](auto& parser) { return &parser.get().body(); });
  while (!body_done()) {
    body.data = parts.piece.data();
    body.size = kPiece;
    bool progress = true;
    while (progress && body.size > 0 && !body_done()) progress = parts.parse();
    if (body.size < kPiece) co_return std::string_view(parts.piece).substr(0, kPiece - body.size);
    if (body_done()) break;
    const bool more = co_await parts.receive();
    ErrorCode error;
    if (!more) parts.with_parser([&](auto& parser) { parser.put_eof(error); });
    if (error) throw boost::system::system_error(error);
  }
  co_return std::string_view();
}

bool HttpPeer::body_done() const {
  return parts_->with_parser([](auto& parser) { return parser.is_done(); });
}

bool HttpPeer::chunked() const {
  return parts_->with_parser([](auto& parser) { return parser.chunked(); });
}

bool HttpPeer::keep_alive() const {
  return parts_->with_parser([](auto& parser) { return parser.keep_alive(); });
}

Async<> HttpPeer::write(std::string_view data) {
  const asio::const_buffer bytes(data.data(), data.size());
  if (parts_->tls) {
    co_await asio::async_write(*parts_->tls, bytes, asio::use_awaitable);
  } else {
    co_await asio::async_write(parts_->socket, bytes, asio::use_awaitable);
  }
}

Async<> HttpPeer::write_chunk(std::string_view data) {
  const std::string chunk = fmt::format("{:x}\r\n{}\r\n", data.size(), data);
  co_await write(chunk);
}

Async<> HttpPeer::finish() {
  ErrorCode ignored;
  if (!parts_->tls) co_return;
  // Without this, the shutdown would wait for the other side's.
  SSL_set_shutdown(parts_->tls->native_handle(), SSL_RECEIVED_SHUTDOWN);
  co_await parts_->tls->async_shutdown(into(ignored));
}

}  // namespace cordon
