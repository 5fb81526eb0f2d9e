// libFuzzer's entry for the parsers in gateway/wire.cpp. Besides crashes, it looks for broken promises.

#include <algorithm>
#include <cstdlib>

#include "gateway/wire.hpp"
#include "os/text.hpp"

namespace cordon {
namespace {

void expect(bool promise) {
  if (!promise) std::abort();
}

void try_dns(std::string_view data) {
  const auto query = parse_dns_query(data);
  if (!query) return;
  expect(query->length <= data.size() && query->name.size() <= 254);
  // An answer is never taken for a question, so two resolvers cannot keep each other busy.
  expect(!parse_dns_query(dns_answer(data, *query, 1)) && !parse_dns_query(dns_answer(data, *query, std::nullopt)));
}

void try_http(std::string_view data) {
  HttpHead head;
  if (parse_http_head(data, head) != Parse::Done) return;
  expect(head.length <= data.size());
  // What is passed on is one request, for the host that was judged.
  const std::string forwarded = forward_http_head(head);
  HttpHead again;
  expect(parse_http_head(forwarded, again) == Parse::Done && again.length == forwarded.size());
  expect(again.field("host") == head.field("host") && again.field("proxy-authorization").empty());
  expect(again.field("connection").ends_with("close") && (again.target.starts_with('/') || again.target == "*"));
}

void try_tls(std::string_view data) {
  std::string name;
  if (parse_tls_server_name(data, name) != Parse::Done) return;
  // Bytes that arrive later cannot change the name.
  std::string later;
  expect(parse_tls_server_name(std::string(data) + "\x16\3\1", later) == Parse::Done && later == name);
}

void try_socks(std::string_view data) {
  for (const auto parse : {parse_socks_greeting, parse_socks_login, parse_socks_request}) {
    SocksMessage message;
    if (parse(data, message) == Parse::Done) expect(message.length > 0 && message.length <= data.size());
  }
}

}  // namespace
}  // namespace cordon

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string_view data(reinterpret_cast<const char*>(bytes), size);
  cordon::try_dns(data);
  cordon::try_http(data);
  cordon::try_tls(data);
  cordon::try_socks(data);
  return 0;
}
