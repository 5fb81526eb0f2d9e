#pragma once

// One end of an HTTP/1.1 connection, plain or over TLS. Boost.Beast parses, and bodies pass in pieces.

#include <memory>
#include <optional>

#include "gateway/wire.hpp"
#include "loop/asio.hpp"

struct ssl_ctx_st;

namespace cordon {

struct HttpResponse {
  unsigned status = 0;
  std::string reason;
  HttpFields fields;
};

/// What is not HTTP/1.1 makes it throw TurnedAway.
class HttpPeer {
 public:
  /// `received` has been read from the socket already.
  explicit HttpPeer(Tcp::socket& socket, std::string received = "");
  ~HttpPeer();
  HttpPeer(const HttpPeer&) = delete;
  HttpPeer& operator=(const HttpPeer&) = delete;

  Async<> accept_tls(ssl_ctx_st* context);
  /// Throws an Error unless the server proves to be `host`.
  Async<> connect_tls(ssl_ctx_st* context, std::string host);

  /// Nothing if the client has closed the connection instead.
  Async<std::optional<HttpHead>> read_request();
  /// Skips interim replies. `method` is the request's.
  Async<HttpResponse> read_response(std::string method);
  /// The next piece of the body, without its framing. Empty at the end. Valid until the next read.
  Async<std::string_view> read_body();
  bool body_done() const;
  bool chunked() const;
  bool keep_alive() const;

  Async<> write(std::string_view data);
  /// An empty chunk ends the body.
  Async<> write_chunk(std::string_view data);
  /// Tells the other side that the stream is whole.
  Async<> finish();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cordon
