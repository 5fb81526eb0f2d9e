// Rules about addresses other than loopback are tested only here, as verdicts, with no traffic.

#include "gateway/upstream.hpp"
#include "gateway/wire.hpp"
#include "policy/address.hpp"
#include "unit/example.hpp"

namespace cordon::test {
namespace {

using namespace std::string_literals;

/// Which of four addresses, one of each scope, a connection to a.test:443 may go to.
std::string reach(const std::string& network) {
  const Policy policy = Example().with(R"({"network":)" + network + "}").policy();
  Strings reached;
  for (const auto& [scope, address] : {std::pair{"public", "203.0.113.7"},
                                       {"private", "10.1.2.3"},
                                       {"loopback", "127.0.0.1"},
                                       {"link-local", "169.254.1.1"}}) {
    if (judge_address(policy, {"a.test", 443}, {address}).allowed()) reached.emplace_back(scope);
  }
  return join(reached, " ");
}

std::string counted(size_t bytes, const std::string& body) {
  std::string length;
  for (size_t i = bytes; i-- > 0;) length += static_cast<char>(body.size() >> (8 * i));
  return length + body;
}

std::string client_hello(const Strings& names) {
  std::string extensions;
  for (const auto& name : names) extensions += "\0\0"s + counted(2, counted(2, "\0"s + counted(2, name)));
  return "\1" + counted(3, std::string(34, 'r') + counted(1, "") + counted(2, "ab") + counted(1, "c") +
                               counted(2, extensions));
}

std::string record(const std::string& part) { return "\x16\3\1" + counted(2, part); }

}  // namespace

TEST_CASE("what a name may resolve to depends on how exactly the rule names it") {
  CHECK(reach(R"({"allow":["*"]})") == "public");
  CHECK(reach(R"({"allow":["*.test:443"]})") == "public");
  CHECK(reach(R"({"allow":["a.test"]})") == "public private");
  CHECK(reach(R"({"allow":["a.test:443"]})") == "public private loopback");
  CHECK(reach(R"({"allow":["a.test","169.254.1.1"]})") == "public private link-local");
  CHECK(reach(R"({"allow":["a.test"],"deny":["10.1.2.3"]})") == "public");
  CHECK(reach(R"({"allow":["b.test"]})").empty());
  CHECK_FALSE(
      judge_address(Example().allow(Connect{"*"}).policy(), {"a.test", 443}, {.text = "203.0.113.7", .own = true})
          .allowed());
}

TEST_CASE("an open network opens no local address, however it is spelled") {
  const Policy policy = Example().allow(Connect{"*"}).allow(Connect{"10.0.0.5:5432"}).policy();
  for (const char* text : {"localhost", "127.8.8.8", "0.0.0.0", "[::]", "[::1]", "[::ffff:127.0.0.1]",
                           "[::ffff:a9fe:101]", "[64:ff9b::a00:1]", "[2002:c0a8:101::]", "172.31.0.1", "192.168.1.1",
                           "100.64.0.1", "198.18.1.0", "224.0.0.1", "[fe80::1]", "[fd12::1]", "10.0.0.5"}) {
    CHECK_MESSAGE(!judge_host(policy, parse_endpoint(text).value()).allowed(), text);
  }
  for (const char* text : {"203.0.113.7:25", "172.32.0.1", "[2001:db8::1]", "[64:ff9b::cb00:7107]", "10.0.0.5:5432"}) {
    CHECK_MESSAGE(judge_host(policy, parse_endpoint(text).value()).allowed(), text);
  }
  CHECK(looks_public("docs.example.com"));
  for (const char* host : {"wiki", "printer.local", "metadata.example.internal", "10.0.0.1"})
    CHECK_FALSE(looks_public(host));
}

TEST_CASE("a name resolves inside if any of its ports is allowed") {
  const Policy policy =
      Example().with(R"({"network":{"allow":["db.test:5432","*.any.test:*"],"deny":["no.any.test"]}})").policy();
  for (const char* name : {"db.test", "x.any.test"}) CHECK(judge_name_lookup(policy, name).allowed());
  for (const char* name : {"secret.db.test", "no.any.test"}) CHECK_FALSE(judge_name_lookup(policy, name).allowed());
}

TEST_CASE("the user's proxy settings") {
  const auto via = [](const char* exceptions, const char* target) {
    const auto proxy =
        upstream_for({{"HTTPS_PROXY", "proxy.test:3128"}, {"no_proxy", exceptions}}, parse_endpoint(target).value());
    return proxy ? proxy->endpoint.text() : "direct";
  };
  CHECK(via("", "a.test") == "proxy.test:3128");
  CHECK(via("b.test, .a.test", "x.a.test") == "direct");
  CHECK(via("a.test", "aa.test") != "direct");
  CHECK(via("a.test:8443", "a.test") != "direct");
  CHECK(via("10.0.0.0/8", "10.1.2.3") == "direct");
  CHECK(via("10.0.0.0/8", "203.0.113.7") != "direct");
  CHECK(via("*", "a.test") == "direct");
  CHECK(contains(complaint([] {
                   upstream_for({{"ALL_PROXY", "socks5://p.test"}}, {"a.test", 443});
                 }),
                 "only to an http:// proxy"));
}

TEST_CASE("the TLS server name is found however the hello is cut") {
  const std::string hello = client_hello({"a.test"});
  std::string name;
  for (size_t cut = 1; cut < hello.size(); ++cut) {
    const std::string data = record(hello.substr(0, cut)) + record(hello.substr(cut));
    CHECK(parse_tls_server_name(data.substr(0, data.size() - 1), name) == Parse::NeedMore);
    CHECK((parse_tls_server_name(data, name) == Parse::Done && name == "a.test"));
  }
  CHECK(parse_tls_server_name(record(client_hello({"a.test", "b.test"})), name) == Parse::Bad);
  CHECK((parse_tls_server_name(record(client_hello({})), name) == Parse::Done && name.empty()));
}

TEST_CASE("ssh on port 443 cannot be a web request in disguise") {
  CHECK(parse_ssh_banner("SSH-2.0-OpenSSH_9.2 Debian\r\n") == Parse::Done);
  CHECK(parse_ssh_banner("SSH-2.0-Open") == Parse::NeedMore);
  CHECK(parse_ssh_banner("SSH-2.0-x / HTTP/1.1\r\n") == Parse::Bad);
}

TEST_CASE("an HTTP head that servers could read differently is refused") {
  HttpHead head;
  for (const char* fields :
       {"Host: a\r\nhost: b\r\n", "Host : b\r\n", "A: 1\r\n Host: b\r\n", "A: 1\nHost: b\r\n", "A: 1\rHost: b\r\n"}) {
    CHECK_MESSAGE(parse_http_head("GET / HTTP/1.1\r\n"s + fields + "\r\n", head) == Parse::Bad, fields);
  }
  REQUIRE(parse_http_head(
              "GET http://b?q HTTP/1.1\r\nHost: a\r\nProxy-Authorization: x\r\nConnection: keep-alive\r\n\r\nrest",
              head) == Parse::Done);
  CHECK(forward_http_head(head) == "GET /?q HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n");
}

}  // namespace cordon::test
