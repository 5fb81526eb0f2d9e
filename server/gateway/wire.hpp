#pragma once

// The parsers for what a confined program sends. They are pure, and fuzzed by tests/fuzz.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/gateway.hpp"

namespace cordon {

enum class Parse { NeedMore, Bad, Done };

struct DnsQuery {
  std::string name;
  bool wants_ipv4 = false;
  size_t length = 0;  ///< It covers the header and the question.
};

std::optional<DnsQuery> parse_dns_query(std::string_view packet);
/// With no address, the name does not exist.
std::string dns_answer(std::string_view packet, const DnsQuery& query, std::optional<uint32_t> address);

using HttpFields = std::vector<std::pair<std::string, std::string>>;

/// `name` is in lower case. Empty if there is no such field.
std::string field_in(const HttpFields& fields, std::string_view name);

/// The head of a request.
struct HttpHead {
  std::string method, target, version;
  HttpFields fields;
  size_t length = 0;

  std::string field(std::string_view name) const { return field_in(fields, name); }
};

/// Whatever two servers could read in two ways is Bad: a second Host, a folded line, a bare line feed.
Parse parse_http_head(std::string_view data, HttpHead& head);
/// The head to send on. It asks the server to close after one request, so that no second one can name another host.
/// With an `origin` such as "http://example.test" it is for a proxy.
std::string forward_http_head(const HttpHead& head, const std::string& origin = "",
                              const std::string& authorization = "");

/// The gateway's own answer to an HTTP client.
std::string gateway_reply(const TurnedAway& refusal);

/// `name` stays empty if the ClientHello has none.
Parse parse_tls_server_name(std::string_view data, std::string& name);

/// Bad for a line that a web server could take for a request.
Parse parse_ssh_banner(std::string_view data);

struct SocksMessage {
  size_t length = 0;
  std::string methods = {};      ///< A greeting has these.
  std::string credentials = {};  ///< A login has "user:password".
  bool connect = false;          ///< A request has this and the next two.
  std::string host = {};
  uint16_t port = 0;
};

Parse parse_socks_greeting(std::string_view data, SocksMessage& message);
Parse parse_socks_login(std::string_view data, SocksMessage& message);
Parse parse_socks_request(std::string_view data, SocksMessage& message);

}  // namespace cordon
