#pragma once

#include <map>
#include <memory>
#include <string>

struct ssl_ctx_st;
struct evp_pkey_st;
struct x509_st;

namespace cordon {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// The certificates that the user trusts, as PEM: the system's, or those that their variables name.
std::string trusted_certificates(const std::map<std::string, std::string>& environment);
TlsContext client_context(const std::map<std::string, std::string>& environment);

/// A certificate authority for one session. Its key exists only in the supervisor's memory.
class SessionCa {
 public:
  SessionCa();
  std::string certificate() const;
  /// For answering in the name of `host`.
  TlsContext server_context(const std::string& host);

 private:
  std::shared_ptr<x509_st> issue(const std::string& host, evp_pkey_st* key) const;

  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
  std::map<std::string, TlsContext> contexts_;
};

}  // namespace cordon
