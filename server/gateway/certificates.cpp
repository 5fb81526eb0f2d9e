#include "gateway/certificates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "policy/host.hpp"

namespace cordon {
namespace {

constexpr long kDay = 86'400;
constexpr size_t kMaxContexts = 256;

void require_tls(bool done) {
  if (!done) fail("cannot set up TLS: {}", ERR_error_string(ERR_get_error(), nullptr));
}

template <typename T>
std::shared_ptr<T> owned(T* object, void (*release)(T*)) {
  require_tls(object != nullptr);
  return {object, release};
}

std::shared_ptr<EVP_PKEY> new_key() { return owned(EVP_EC_gen("P-256"), EVP_PKEY_free); }

std::string setting(const Variables& environment, const char* name, const char* usual = "") {
  const auto found = environment.find(name);
  return found == environment.end() || !found->second.starts_with('/') ? usual : found->second;
}

TlsContext new_context(const SSL_METHOD* method) {
  TlsContext context = owned(SSL_CTX_new(method), SSL_CTX_free);
  require_tls(SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1);
  return context;
}

/// Takes only the certificates, because such a file may hold a key too.
void add_certificates(Strings& all, const std::string& file) {
  const std::string text = file.empty() ? "" : read_file(file, 16 * kMaxDocument).value_or("");
  for (const std::string label : {"CERTIFICATE-----", "TRUSTED CERTIFICATE-----"}) {
    const std::string last_line = "-----END " + label;
    for (size_t at = 0; (at = text.find("-----BEGIN " + label, at)) != kNone;) {
      const size_t end = text.find(last_line, at);
      if (end == kNone) break;
      add_once(all, text.substr(at, end + last_line.size() - at) + "\n");
      at = end;
    }
  }
}

Strings bundles_in(const Variables& environment, Strings files) {
  files.insert(files.begin(), {setting(environment, "SSL_CERT_FILE", X509_get_default_cert_file()),
                               setting(environment, "NODE_EXTRA_CA_CERTS")});
  return files;
}

std::shared_ptr<BIO> reader_of(const std::string& text) {
  return owned(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all);
}

std::string written_by(const std::function<int(BIO*)>& write) {
  const auto memory = owned(BIO_new(BIO_s_mem()), BIO_free_all);
  require_tls(write(memory.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<size_t>(size)};
}

}  // namespace

std::string trusted_certificates(const Variables& environment, const Strings& files) {
  Strings all;
  for (const auto& file : bundles_in(environment, files)) add_certificates(all, file);
  return join(all, "");
}

std::string upstream_authorities(const Variables& environment, const Strings& more) {
  Strings files = bundles_in(environment, more);
  for (const auto& directory : split(setting(environment, "SSL_CERT_DIR", X509_get_default_cert_dir()), ':')) {
    for (const auto& name : list_names(directory)) {
      // OpenSSL goes only by the names that `openssl rehash` makes.
      if (wildcard_match("????????.?", name)) files.push_back(directory + "/" + name);
    }
  }
  Strings all;
  for (const auto& file : files) {
    try {
      add_certificates(all, file);
    } catch (const Error&) {
      // OpenSSL too passes over what it cannot read.
    }
  }
  return join(all, "");
}

std::string java_trust_store(const std::string& certificates) {
  // Java trusts a certificate only if it has this attribute, whose value is the identifier of "any key usage".
  constexpr const char* kTrustedUsage = "2.16.840.1.113894.746875.1.1";
  const auto any_usage = owned(OBJ_txt2obj("2.5.29.37.0", 1), ASN1_OBJECT_free);
  const auto bags = owned(
      sk_PKCS12_SAFEBAG_new_null(),
      +[](STACK_OF(PKCS12_SAFEBAG) * all) { sk_PKCS12_SAFEBAG_pop_free(all, PKCS12_SAFEBAG_free); });
  const auto safes = owned(
      sk_PKCS7_new_null(), +[](STACK_OF(PKCS7) * all) { sk_PKCS7_pop_free(all, PKCS7_free); });
  auto* bag_list = bags.get();
  auto* safe_list = safes.get();
  const auto reader = reader_of(certificates);
  for (int count = 0; BIO_eof(reader.get()) == 0; ++count) {
    const std::shared_ptr<X509> certificate(PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr), X509_free);
    if (!certificate) continue;
    PKCS12_SAFEBAG* bag = PKCS12_add_cert(&bag_list, certificate.get());
    require_tls(bag != nullptr && PKCS12_add_friendlyname_asc(bag, std::to_string(count).c_str(), -1) == 1 &&
                PKCS12_add1_attr_by_txt(bag, kTrustedUsage, V_ASN1_OBJECT,
                                        reinterpret_cast<const unsigned char*>(any_usage.get()), -1) == 1);
  }
  ERR_clear_error();
  require_tls(PKCS12_add_safe(&safe_list, bag_list, -1, 0, nullptr) == 1);
  const auto store = owned(PKCS12_add_safes(safe_list, 0), PKCS12_free);
  return written_by([&](BIO* out) { return i2d_PKCS12_bio(out, store.get()); });
}

TlsContext client_context(const std::string& authorities) {
  TlsContext context = new_context(TLS_client_method());
  const auto reader = reader_of(authorities);
  // Whatever fails to load is not trusted.
  while (BIO_eof(reader.get()) == 0) {
    X509* certificate = PEM_read_bio_X509_AUX(reader.get(), nullptr, nullptr, nullptr);
    if (certificate != nullptr) X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
  return context;
}

SessionCa::SessionCa() : key_(new_key()) { certificate_ = issue("", key_.get()); }

SessionCa::SessionCa(const std::string& pem)
    : key_(owned(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, nullptr, nullptr), EVP_PKEY_free)),
      certificate_(owned(PEM_read_bio_X509(reader_of(pem).get(), nullptr, nullptr, nullptr), X509_free)) {}

/// With no host, the authority's own.
std::shared_ptr<X509> SessionCa::issue(const std::string& host, EVP_PKEY* key) const {
  auto issued = owned(X509_new(), X509_free);
  X509* made = issued.get();
  X509* issuer = host.empty() ? made : certificate_.get();
  const std::string name = (host.empty() ? "Cordon session " : "Cordon gateway ") + random_hex(6);
  const auto subject = owned(X509_NAME_new(), X509_NAME_free);
  require_tls(X509_set_version(made, X509_VERSION_3) == 1 && X509_set_pubkey(made, key) == 1 &&
              ASN1_INTEGER_set_int64(X509_get_serialNumber(made), now_ns()) == 1 &&
              X509_gmtime_adj(X509_getm_notBefore(made), -kDay) != nullptr &&
              X509_gmtime_adj(X509_getm_notAfter(made), 360 * kDay) != nullptr &&
              X509_NAME_add_entry_by_txt(subject.get(), "O", MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
              X509_set_subject_name(made, subject.get()) == 1 &&
              X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  const auto extend = [&](int id, const std::string& value) {
    const auto extension = owned(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()), X509_EXTENSION_free);
    require_tls(X509_add_ext(made, extension.get(), -1) == 1);
  };
  // Python, among others, insists on each of these.
  extend(NID_subject_key_identifier, "hash");
  extend(NID_basic_constraints, host.empty() ? "critical,CA:TRUE,pathlen:0" : "critical,CA:FALSE");
  extend(NID_key_usage, host.empty() ? "critical,keyCertSign" : "critical,digitalSignature");
  if (!host.empty()) {
    extend(NID_authority_key_identifier, "keyid");
    extend(NID_ext_key_usage, "serverAuth");
    // The gateway knows the three spellings of loopback by one name.
    extend(NID_subject_alt_name,
           host == "localhost" ? "DNS:localhost,IP:127.0.0.1,IP:::1" : (is_address(host) ? "IP:" : "DNS:") + host);
  }
  require_tls(X509_sign(made, key_.get(), EVP_sha256()) > 0);
  return issued;
}

std::string SessionCa::certificate() const {
  return written_by([this](BIO* out) { return PEM_write_bio_X509(out, certificate_.get()); });
}

std::string SessionCa::with_key() const {
  const auto write = [this](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  return written_by(write) + certificate();
}

TlsContext SessionCa::server_context(const std::string& host) {
  if (const auto known = contexts_.find(host); known != contexts_.end()) return known->second;
  if (contexts_.size() == kMaxContexts) contexts_.clear();
  const auto key = new_key();
  const TlsContext context = new_context(TLS_server_method());
  require_tls(SSL_CTX_use_certificate(context.get(), issue(host, key.get()).get()) == 1 &&
              SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return contexts_[host] = context;
}

}  // namespace cordon
