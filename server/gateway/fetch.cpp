#include "gateway/fetch.hpp"

#include "gateway/certificates.hpp"
#include "gateway/http_peer.hpp"
#include "gateway/upstream.hpp"
#include "os/error.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr int kMaxRedirects = 10;

struct Url {
  std::string origin;  ///< It is the scheme and the authority.
  std::string path;
  Endpoint endpoint;
  bool tls = false;
};

Url parse_url(std::string text) {
  text = text.substr(0, text.find('#'));
  const bool tls = lower(text).starts_with("https://");
  const auto endpoint = parse_endpoint(text);
  const size_t path = std::min(text.find_first_of("/?", text.find("://") + 3), text.size());
  if ((!tls && !lower(text).starts_with("http://")) || !endpoint || contains(text.substr(0, path), "@"))
    fail("{} is not a plain http or https URL", escape_controls(text.substr(0, 300)));
  Url url{text.substr(0, path), text.substr(path, 1) == "/" ? "" : "/", *endpoint, tls};
  for (const char c : text.substr(path)) {
    const auto byte = static_cast<unsigned char>(c);
    url.path += byte <= ' ' || byte >= 0x7f ? fmt::format("%{:02X}", byte) : std::string{c};
  }
  return url;
}

std::string follow(const Url& from, const std::string& location) {
  const std::string page = from.path.substr(0, from.path.find('?'));
  if (location.find(':') < location.find_first_of("/?#")) return location;
  if (location.starts_with("//")) return (from.tls ? "https:" : "http:") + location;
  if (location.starts_with('/')) return from.origin + location;
  return from.origin + (location.starts_with('?') ? page : page.substr(0, page.rfind('/') + 1)) + location;
}

class Fetcher {
 public:
  Fetcher(size_t offset, size_t limit) : offset_(offset), limit_(limit) {
    for (const auto& entry : current_environment())
      environment_[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  }

  /// Returns where a redirect leads, or nothing once the result is there.
  Async<std::string> get(Url url) {
    Tcp::socket socket(co_await asio::this_coro::executor);
    co_await connect(socket, url.endpoint);
    HttpPeer server(socket);
    const TlsContext context = url.tls ? client_context(upstream_authorities(environment_)) : nullptr;
    if (context) co_await server.connect_tls(context.get(), url.endpoint.host);
    const std::string request =
        fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: cordon/" CORDON_VERSION
                    "\r\nAccept: */*\r\nAccept-Encoding: identity\r\nConnection: close\r\n\r\n",
                    url.path,
                    url.endpoint.port == (url.tls ? 443 : 80) && !is_address(url.endpoint.host) ? url.endpoint.host
                                                                                                : url.endpoint.text());
    co_await server.write(request);
    const HttpResponse head = co_await server.read_response("GET");
    const std::string location = field_in(head.fields, "location");
    if (head.status / 100 == 3 && !location.empty()) co_return follow(url, location);
    std::string body;
    for (size_t skip = offset_; body.size() <= limit_ && !server.body_done();) {
      const std::string_view piece = co_await server.read_body();
      body += piece.substr(std::min(skip, piece.size()));
      skip -= std::min(skip, piece.size());
    }
    describe(url, head, body);
    co_return "";
  }

  Json result;

 private:
  void describe(const Url& url, const HttpResponse& head, const std::string& body) {
    if (body.find('\0') != std::string::npos)
      fail("{} is not text; download it with `run`", escape_controls(url.origin + url.path));
    const size_t size = body.size() > limit_ ? start_of_character(body, limit_) : body.size();
    result = {{"url", url.origin + url.path},
              {"status", head.status},
              {"content_type", field_in(head.fields, "content-type")},
              {"content", body.substr(0, size)},
              {"next_offset", size < body.size() ? Json(offset_ + size) : Json()}};
  }

  Async<> connect(Tcp::socket& socket, Endpoint target) {
    auto proxy = upstream_for(environment_, target);
    // Under Landlock even loopback is reached through the gateway.
    if (!proxy && !environment_.contains("NO_PROXY")) proxy = upstream_for(environment_, {"gateway.invalid", 443});
    const Endpoint first = proxy ? proxy->endpoint : target;
    ErrorCode error = asio::error::host_not_found;
    const Strings addresses = look_up(first.host);
    for (size_t i = 0; i < addresses.size() && error; ++i) {
      socket.close(error);
      const Tcp::endpoint address(asio::ip::make_address(addresses[i]), first.port);
      co_await socket.async_connect(address, into(error));
    }
    if (error) fail("cannot connect to {}: {}", target.text(), error.message());
    if (!proxy) co_return;
    HttpPeer gateway(socket);
    const std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\nProxy-Authorization: {1}\r\n\r\n",
                                            target.text(), proxy->authorization);
    co_await gateway.write(request);
    const HttpResponse head = co_await gateway.read_response("CONNECT");
    if (head.status != 200) fail("cannot connect to {}", target.text());
  }

  size_t offset_;
  size_t limit_;
  Variables environment_;
};

}  // namespace

Json fetch_url(std::string url, size_t offset, size_t limit) {
  Fetcher fetcher(offset, limit);
  for (int redirects = 0; !url.empty(); ++redirects) {
    if (redirects > kMaxRedirects) fail("more than {} redirects", kMaxRedirects);
    asio::io_context io;
    asio::co_spawn(io, fetcher.get(parse_url(url)), [&](const std::exception_ptr& failure, std::string next) {
      if (failure) std::rethrow_exception(failure);
      url = std::move(next);
    });
    try {
      io.run();
    } catch (const boost::system::system_error& error) {
      fail("cannot fetch {}: {}", escape_controls(url.substr(0, 300)), error.code().message());
    } catch (const TurnedAway& refusal) {
      fail("{}", refusal.text);
    }
  }
  return fetcher.result;
}

}  // namespace cordon
