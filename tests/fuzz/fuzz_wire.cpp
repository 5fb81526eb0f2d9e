// libFuzzer's entry for what commands and servers send through the gateway. Besides crashes, it looks for broken
// promises.

#include <algorithm>

#include "egress/gpg_forwarder.cpp"
#include "fuzz/entry.hpp"
#include "gateway/fetch.cpp"
#include "gateway/gpg_agent.cpp"
#include "gateway/ssh_agent.cpp"
#include "gateway/upstream.hpp"
#include "gateway/vault.cpp"
#include "gateway/wire.hpp"
#include "os/text.hpp"
#include "policy/request_rule.hpp"

namespace cordon {
namespace {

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

void try_agents(const std::string& data) {
  parse_ssh_banner(data);
  expect(question_about(data).purpose.find('\n') == kNone);
  AskGpgAgent signature{GpgQuestion::Sign};
  for (const auto& line : split(data, '\n')) {
    const Strings words = split(trim(line), ' ');
    const auto step = words.empty() ? AgentReply{} : read_gpg_request(words, signature);
    const auto* question = std::get_if<AskGpgAgent>(&step);
    // Nothing can add a command to what the user's own agent is told.
    for (const auto& command : question == nullptr ? Strings{} : commands_for(*question))
      expect(command.find_first_of("\r\n") == kNone);
  }
  last_answer(data, 2);
}

void try_secrets(const std::string& data) {
  const Scrubber::Replacements secret{{"SECRET", "holder"}};
  Scrubber in_pieces(secret);
  std::string passed = in_pieces.pass(data.substr(0, data.size() / 2));
  passed += in_pieces.pass(data.substr(data.size() / 2));
  passed += in_pieces.finish();
  expect(passed == Scrubber(secret).whole(data) && !contains(passed, "SECRET"));
  std::string field = data;
  may_refuse([&] { swap_in(field, "holder", "SECRET", "user"); });
}

void try_target(const std::string& target) {
  for (const SecretPurpose purpose : {SecretPurpose::Reading, SecretPurpose::Git})
    fits_purpose(purpose, "POST", target, target);
  const RequestRule rule{{}, {"get"}, {"/a/*"}, {"text/plain"}, false};
  const std::string path = percent_decoded(target.substr(0, target.find('?')));
  if (is_allowed_path(rule.paths, target)) expect(path.starts_with("/a/") && within(normalize(path), "/a"));
  if (rule.admits({"GET", target, "text/plain"})) expect(parent_of(normalize("/" + path)) == "/a");
  if (rule.admits({"GET", "/a/b", target})) expect(!contains(lower(target), "json"));
  may_refuse(
      [&] { expect(parse_url(follow(parse_url("http://a.test/b?c"), target)).path.find_first_of(" \r\n") == kNone); });
  may_refuse([&] { upstream_for({{"https_proxy", target}, {"no_proxy", target}}, {"a.test", 443}); });
}

}  // namespace

void try_parsers(const std::string& data) {
  try_dns(data);
  try_http(data);
  try_tls(data);
  try_socks(data);
  try_agents(data);
  try_secrets(data);
  try_target(data);
}

}  // namespace cordon
