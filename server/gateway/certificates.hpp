#pragma once

#include <map>
#include <memory>
#include <string>

#include "os/text.hpp"

struct ssl_ctx_st;
struct evp_pkey_st;
struct x509_st;

namespace cordon {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// The certificates that the user trusts, as PEM: the system's, or those that their variables name, and those in
/// `files`.
std::string trusted_certificates(const Variables& environment, const Strings& files);
/// Those, and the ones in the user's directory of certificates.
std::string upstream_authorities(const Variables& environment, const Strings& more = {});
/// The same certificates as PKCS #12 without a password, which is what Java reads.
std::string java_trust_store(const std::string& certificates);
/// It trusts the certificates in this PEM text, and no others.
TlsContext client_context(const std::string& authorities);

/// A certificate authority for one session. Its key exists only in the memory of the supervisor and the gateway.
class SessionCa {
 public:
  SessionCa();
  /// Takes what with_key() gave.
  explicit SessionCa(const std::string& pem);
  std::string certificate() const;
  std::string with_key() const;
  /// For answering in the name of `host`.
  TlsContext server_context(const std::string& host);

 private:
  std::shared_ptr<x509_st> issue(const std::string& host, evp_pkey_st* key) const;

  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
  std::map<std::string, TlsContext> contexts_;
};

}  // namespace cordon
