#include "gateway/wire.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <utility>

#include "os/text.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxHead = 32'768;
constexpr size_t kMaxHello = 32'768;
constexpr size_t kDnsHeader = 12;

/// Reading past the end gives zeros and empty text, and is remembered.
class Reader {
 public:
  explicit Reader(std::string_view data) : data_(data) {}

  std::string_view take(size_t count) {
    short_ = short_ || count > left();
    const std::string_view part = short_ ? "" : data_.substr(at_, count);
    at_ += part.size();
    return part;
  }

  size_t number(size_t bytes) {
    size_t value = 0;
    for (const char c : take(bytes)) value = value << 8 | static_cast<unsigned char>(c);
    return value;
  }

  /// Text that follows its own length.
  std::string_view counted(size_t length_bytes) { return take(number(length_bytes)); }
  size_t used() const { return at_; }
  size_t left() const { return short_ ? 0 : data_.size() - at_; }
  bool ran_short() const { return short_; }

 private:
  std::string_view data_;
  size_t at_ = 0;
  bool short_ = false;
};

bool is_token(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c < 0x7f && c != ':'; });
}

Parse server_name_in_hello(std::string_view body, std::string& name) {
  Reader hello(body);
  hello.take(2 + 32);  // version and random
  hello.counted(1);    // session id
  hello.counted(2);    // cipher suites
  hello.counted(1);    // compression methods
  Reader extensions(hello.left() > 0 ? hello.counted(2) : "");
  bool seen = false;
  while (extensions.left() > 0) {
    const size_t type = extensions.number(2);
    Reader extension(extensions.counted(2));
    if (type != 0) continue;
    Reader names(extension.counted(2));
    const size_t kind = names.number(1);
    name = names.counted(2);
    // The server might go by a second name.
    if (std::exchange(seen, true) || kind != 0 || name.empty() || names.left() > 0) return Parse::Bad;
  }
  return hello.ran_short() || extensions.ran_short() ? Parse::Bad : Parse::Done;
}

Parse finish(const Reader& reader, SocksMessage& message) {
  message.length = reader.used();
  return reader.ran_short() ? Parse::NeedMore : Parse::Done;
}

}  // namespace

std::optional<DnsQuery> parse_dns_query(std::string_view packet) {
  Reader reader(packet);
  reader.take(2);
  const bool plain_query = (reader.number(2) & 0xf800) == 0;
  if (!plain_query || reader.number(2) != 1) return std::nullopt;
  reader.take(6);
  DnsQuery query;
  for (std::string_view label; !(label = reader.counted(1)).empty();) {
    if (label.size() > 63 || contains(label, ".") || query.name.size() + label.size() > 253) return std::nullopt;
    query.name.append(query.name.empty() ? "" : ".").append(label);
  }
  query.wants_ipv4 = reader.number(2) == 1;
  reader.take(2);
  query.length = reader.used();
  return reader.ran_short() ? std::nullopt : std::optional(query);
}

std::string dns_answer(std::string_view packet, const DnsQuery& query, std::optional<uint32_t> address) {
  std::string answer(packet.substr(0, query.length));
  const bool has_record = address && query.wants_ipv4;
  answer[2] = static_cast<char>(0x84 | (answer[2] & 1));  // an authoritative response
  answer[3] = static_cast<char>(address ? 0x80 : 0x83);
  std::fill(answer.begin() + 6, answer.begin() + kDnsHeader, '\0');
  if (!has_record) return answer;
  answer[7] = 1;
  // The question's name, type A, class IN, one second to live, four bytes.
  answer.append("\xc0\x0c\0\1\0\1\0\0\0\1\0\4", 12);
  for (const int shift : {24, 16, 8, 0}) answer += static_cast<char>(*address >> shift);
  return answer;
}

std::string field_in(const HttpFields& fields, std::string_view name) {
  const auto found =
      std::find_if(fields.begin(), fields.end(), [&](const auto& each) { return lower(each.first) == name; });
  return found == fields.end() ? "" : found->second;
}

Parse parse_http_head(std::string_view data, HttpHead& head) {
  head = {};
  bool has_host = false;
  const std::string_view method = data.substr(0, data.find(' '));
  if (!data.empty() && (!is_token(method) || method.size() > 32)) return Parse::Bad;
  for (size_t at = 0; at <= kMaxHead;) {
    const size_t end = data.find('\n', at);
    if (end == kNone) return data.size() > kMaxHead ? Parse::Bad : Parse::NeedMore;
    if (end == at || data[end - 1] != '\r') return Parse::Bad;
    const std::string_view line = data.substr(at, end - 1 - at);
    if (line.find_first_of(std::string_view("\r\0", 2)) != kNone) return Parse::Bad;
    if (std::exchange(at, end + 1) == 0) {
      const Strings words = split(line, ' ');
      if (words.size() != 3 || !is_one_of(words[2], {"HTTP/1.0", "HTTP/1.1"})) return Parse::Bad;
      head = {words[0], words[1], words[2], {}};
    } else if (line.empty()) {
      head.length = at;
      return Parse::Done;
    } else {
      const std::string_view name = line.substr(0, line.find(':'));
      if (name.size() == line.size() || !is_token(name) || (lower(name) == "host" && std::exchange(has_host, true)))
        return Parse::Bad;
      head.fields.emplace_back(name, trim(line.substr(name.size() + 1)));
    }
  }
  return Parse::Bad;
}

std::string forward_http_head(const HttpHead& head, const std::string& origin, const std::string& authorization) {
  std::string path = head.target;
  if (!path.starts_with('/') && path != "*") {
    const size_t scheme = path.find("://");
    const size_t start = scheme == kNone ? kNone : path.find_first_of("/?", scheme + 3);
    path = start == kNone ? "/" : (path[start] == '?' ? "/" : "") + path.substr(start);
  }
  std::string text =
      head.method + " " + origin + (path == "*" && !origin.empty() ? "" : path) + " " + head.version + "\r\n";
  // After an upgrade to HTTP/2, further requests could name any host.
  const bool websocket = lower(head.field("upgrade")) == "websocket";
  for (const auto& [name, value] : head.fields) {
    if (!is_one_of(lower(name), {"connection", "upgrade", "keep-alive", "proxy-connection", "proxy-authorization"}))
      text += name + ": " + value + "\r\n";
  }
  if (!authorization.empty()) text += "Proxy-Authorization: " + authorization + "\r\n";
  return text + (websocket ? "Upgrade: websocket\r\nConnection: Upgrade, close\r\n\r\n" : "Connection: close\r\n\r\n");
}

std::string gateway_reply(const TurnedAway& refusal) {
  const std::string body = "cordon: " + refusal.text + "\n";
  return "HTTP/1.1 " + word_for(refusal.why) + " Cordon\r\n" +
         (refusal.why == Rebuff::LoginNeeded ? "Proxy-Authenticate: Basic realm=\"cordon\"\r\n" : "") +
         "Content-Type: text/plain\r\nContent-Length: " + std::to_string(body.size()) +
         "\r\nConnection: close\r\n\r\n" + body;
}

Parse parse_tls_server_name(std::string_view data, std::string& name) {
  constexpr size_t kHandshake = 22;
  constexpr size_t kClientHello = 1;
  name.clear();
  Reader records(data);
  // A ClientHello may be cut into any number of records.
  std::string handshake;
  while (records.left() > 0) {
    if (records.number(1) != kHandshake) return Parse::Bad;
    records.take(2);
    handshake += records.counted(2);
    Reader message(handshake);
    if (!handshake.empty() && message.number(1) != kClientHello) return Parse::Bad;
    const std::string_view body = message.counted(3);
    if (!message.ran_short()) return server_name_in_hello(body, name);
  }
  return data.size() > kMaxHello ? Parse::Bad : Parse::NeedMore;
}

Parse parse_ssh_banner(std::string_view data) {
  const size_t end = data.find('\n');
  if (end == kNone) return data.size() > 255 ? Parse::Bad : Parse::NeedMore;
  return data.starts_with("SSH-2.0-") && !contains(lower(data.substr(0, end)), "http/") ? Parse::Done : Parse::Bad;
}

Parse parse_socks_greeting(std::string_view data, SocksMessage& message) {
  Reader reader(data);
  if (!data.empty() && reader.number(1) != 5) return Parse::Bad;
  message.methods = reader.counted(1);
  return finish(reader, message);
}

Parse parse_socks_login(std::string_view data, SocksMessage& message) {
  Reader reader(data);
  if (!data.empty() && reader.number(1) != 1) return Parse::Bad;
  message.credentials = reader.counted(1);
  message.credentials.append(":").append(reader.counted(1));
  return finish(reader, message);
}

Parse parse_socks_request(std::string_view data, SocksMessage& message) {
  constexpr size_t kIpv4 = 1;
  constexpr size_t kName = 3;
  constexpr size_t kIpv6 = 4;
  if (data.size() < 4) return Parse::NeedMore;
  Reader reader(data);
  if (reader.number(1) != 5) return Parse::Bad;
  message.connect = reader.number(1) == 1;
  reader.take(1);
  const size_t kind = reader.number(1);
  if (kind != kIpv4 && kind != kName && kind != kIpv6) return Parse::Bad;
  message.host = kind == kName ? reader.counted(1) : reader.take(kind == kIpv4 ? 4 : 16);
  if (kind != kName && !reader.ran_short()) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    message.host = inet_ntop(kind == kIpv4 ? AF_INET : AF_INET6, message.host.data(), text.data(), text.size());
  }
  message.port = static_cast<uint16_t>(reader.number(2));
  return finish(reader, message);
}

}  // namespace cordon
