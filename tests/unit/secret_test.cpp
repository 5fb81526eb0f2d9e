#include <openssl/ssl.h>
#include <rapidcheck.h>

#include "gateway/certificates.hpp"
#include "gateway/scrubber.hpp"
#include "gateway/upstream.hpp"
#include "os/base64.hpp"
#include "unit/example.hpp"
#include "unit/scratch.hpp"

namespace cordon::test {
namespace {

Secret secret_with(const std::string& more) {
  return parse_profile(R"({"secrets": {"T": {"from": {"env": "T"}, )" + more + "}}}", "p", "p.json").secrets.at(0);
}

}  // namespace

TEST_CASE("a secret travels only to its hosts, and in the clear only to a named loopback port") {
  const Secret secret = secret_with(R"("hosts": ["api.test", "*.wild.test", "localhost:8080", "far.test:8080"])");
  CHECK(transport_to(secret, {"api.test", 443}, Scope::Public) == SecretTransport::Tls);
  CHECK(transport_to(secret, {"a.wild.test", 443}, Scope::Loopback) == SecretTransport::Tls);
  CHECK(transport_to(secret, {"127.0.0.1", 8080}, Scope::Loopback) == SecretTransport::TlsOrPlain);
  CHECK(transport_to(secret, {"far.test", 8080}, Scope::Public) == SecretTransport::Tls);
  for (const Endpoint& other : std::vector<Endpoint>{
           {"api.test", 80}, {"api.test", 8443}, {"xapi.test", 443}, {"wild.test", 443}, {"localhost", 8081}})
    CHECK(transport_to(secret, other, Scope::Loopback) == SecretTransport::None);
  CHECK(contains(complaint([] { secret_with(R"("hosts": ["*"])"); }), "is not a host"));
}

TEST_CASE("a secret's paths hold however a server reads them") {
  const Secret secret =
      secret_with(R"("hosts": ["a.test"], "methods": ["GET"], "paths": ["/v1/chat", "/repos/*/issues"])");
  for (const char* path : {"/v1/chat", "/v1/chat/x?q=/../admin", "/v1/chat/a/../b", "/v1/%63hat", "/repos/a/b/issues"})
    CHECK_MESSAGE(objection_to(secret, "GET", path).empty(), path);
  for (const char* path :
       {"/v1/chats", "/v1/chat/../admin", "/v1/chat/%2e%2e/admin", "/admin/../v1/chat", "/v1/chat/..;/admin",
        "/v1/chat/%252e%252e/admin", "/v1/chat/..\\admin", "/v1/chat/a%2fb/../../admin", "/repos/x#/issues"})
    CHECK_MESSAGE(!objection_to(secret, "GET", path).empty(), path);
  CHECK_FALSE(objection_to(secret, "POST", "/v1/chat").empty());
}

TEST_CASE("an echo is taken out wherever the stream is cut") {
  const std::string value = "aab/aab+real-value";
  Scrubber::Replacements spellings;
  add_spellings(spellings, value, "#");
  CHECK(rc::check([&] {
    const auto parts =
        *rc::gen::container<Strings>(rc::gen::elementOf(Strings{value, "a", "aab/", " ", "aab%2Faab%2Breal-value"}));
    const std::string text = join(parts, "");
    Scrubber scrubber(spellings);
    std::string result;
    for (size_t at = 0, size = 0; at < text.size(); at += size)
      result += scrubber.pass(std::string_view(text).substr(at, size = *rc::gen::inRange<size_t>(1, 30)));
    RC_ASSERT(result + scrubber.finish() == Scrubber(spellings).whole(text));
    RC_ASSERT(!contains(result, "real"));
  }));
  CHECK(Scrubber(spellings).pass("data: event\n\n") == "data: event\n\n");
  CHECK(Scrubber(spellings).pass("guess\naab/").size() == Scrubber(spellings).pass("guess\nxxxx").size());
  for (const char* before : {"", "u", "u:"}) CHECK(contains(Scrubber(spellings).whole(base64(before + value)), "#"));
}

TEST_CASE("a taint suspends what the profile says, until a later grant") {
  Example example;
  example.names.emplace_back("guarded");
  example.with(R"({"sockets": ["/s"], "env": {"pass": ["MY_TOKEN"]}})")
      .allow(UseSecret{"GH_TOKEN"})
      .allow(ReadFile{"/r/home/.aws"});
  const auto open_things = [&] {
    const Policy policy = example.policy();
    std::string letters;
    for (const bool open :
         {judge_host(policy, {"pypi.org", 443}).allowed(), judge_host(policy, {"github.com", 443}).allowed(),
          judge_socket(policy, "/s").allowed(), judge_secret(policy, "GH_TOKEN").allowed(),
          judge_variable(policy, "MY_TOKEN").allowed(), example.access("~/.aws/x") != "-"})
      letters += open ? 'y' : 'n';
    return letters;
  };
  CHECK(open_things() == "yyyyyy");
  example.inputs.tainted_since = 5;
  example.inputs.taint_cause = "a page";
  CHECK(open_things() == "ynnnnn");
  CHECK(contains(judge_host(example.policy(), {"github.com", 443}).rule.text, "/cordon:untaint"));
  example.grants.push_back({"late", Decision::Allow, Connect{"github.com"}, 6});
  CHECK(open_things() == "yynnnn");
}

TEST_CASE("a file of authorities that cannot be read is passed over, as OpenSSL does") {
  const ScratchDirectory scratch;
  const std::string& directory = scratch.path;
  const std::string certificate = SessionCa().certificate();
  replace_file(directory + "/own.pem", certificate);
  make_directories(directory + "/00000000.0");
  REQUIRE(symlink("11111111.0", (directory + "/11111111.0").c_str()) == 0);
  REQUIRE(symlink("own.pem", (directory + "/22222222.0").c_str()) == 0);
  CHECK(upstream_authorities({{"SSL_CERT_FILE", "/dev/null"}, {"SSL_CERT_DIR", directory}}) == certificate);
}

TEST_CASE("an authority counts in either of its PEM forms, and a key beside it is left behind") {
  const ScratchDirectory scratch;
  std::string marked = SessionCa().with_key();
  replace_all(marked, " CERTIFICATE-----", " TRUSTED CERTIFICATE-----");
  replace_file(scratch.path + "/all.pem", marked + SessionCa().certificate());
  const std::string found =
      upstream_authorities({{"SSL_CERT_FILE", scratch.path + "/all.pem"}, {"SSL_CERT_DIR", scratch.path}});
  CHECK_FALSE(contains(found, "PRIVATE KEY"));
  const TlsContext context = client_context(found);
  STACK_OF(X509)* const trusted = X509_STORE_get1_all_certs(SSL_CTX_get_cert_store(context.get()));
  CHECK(sk_X509_num(trusted) == 2);
  sk_X509_pop_free(trusted, X509_free);
}

}  // namespace cordon::test
