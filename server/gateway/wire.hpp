#pragma once

// The parsers for what a confined program sends. They are pure, and fuzzed by tests/fuzz.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cordon {

constexpr int kBadRequest = 400;
constexpr int kForbidden = 403;
constexpr int kLoginNeeded = 407;
constexpr int kBadGateway = 502;

enum class Parse { NeedMore, Bad, Done };

struct DnsQuery {
  std::string name;
  bool wants_ipv4 = false;
  size_t length = 0;  ///< of the header and the question
};

std::optional<DnsQuery> parse_dns_query(std::string_view packet);
/// With no address, the name does not exist.
std::string dns_answer(std::string_view packet, const DnsQuery& query, std::optional<uint32_t> address);

struct HttpHead {
  std::string method, target, version;
  std::vector<std::pair<std::string, std::string>> fields;
  size_t length = 0;

  /// `name` is in lower case. Empty if absent.
  std::string field(std::string_view name) const;
};

/// Whatever two servers could read in two ways is Bad: a second Host, a folded line, a bare line feed.
Parse parse_http_head(std::string_view data, HttpHead& head);
/// The head to send on. It asks the server to close after one request, so that no second one can name another host.
/// With an `origin` such as "http://example.test" it is for a proxy.
std::string forward_http_head(const HttpHead& head, const std::string& origin = "",
                              const std::string& authorization = "");

/// The gateway's own answer to an HTTP client. A status that is no HTTP error becomes 502.
std::string gateway_reply(int status, const std::string& text);

/// `name` stays empty if the ClientHello has none.
Parse parse_tls_server_name(std::string_view data, std::string& name);

/// Bad for a line that a web server could take for a request.
Parse parse_ssh_banner(std::string_view data);

struct SocksMessage {
  size_t length = 0;
  std::string methods = {};      ///< in a greeting
  std::string credentials = {};  ///< "user:password", in a login
  bool connect = false;          ///< in a request, like the next two
  std::string host = {};
  uint16_t port = 0;
};

Parse parse_socks_greeting(std::string_view data, SocksMessage& message);
Parse parse_socks_login(std::string_view data, SocksMessage& message);
Parse parse_socks_request(std::string_view data, SocksMessage& message);

}  // namespace cordon
