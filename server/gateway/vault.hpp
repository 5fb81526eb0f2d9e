#pragma once

#include <optional>
#include <vector>

#include "gateway/certificates.hpp"
#include "gateway/scrubber.hpp"
#include "gateway/wire.hpp"
#include "protocol/gateway.hpp"

namespace cordon {

/// The secrets' real values, and the one place that puts them into a request.
class Vault {
 public:
  void set(SetSecrets secrets);
  void set(SetCertificates certificates) { certificates_ = std::move(certificates); }

  SecretTransport transport_to(const Route& route) const;
  /// Puts real values in place of the placeholders in the head's fields. Returns the secrets' names.
  /// Throws TurnedAway if a secret's rules forbid the request. `needed` is what the connection requires of a secret.
  Strings inject(HttpHead& head, const Route& route, SecretTransport needed);
  /// Every value that it ever had, because a reply may come after a secret was switched off.
  const Scrubber::Replacements& spellings() const { return spellings_; }

  SessionCa& authority();
  const TlsContext& client();

 private:
  std::vector<LiveSecret> secrets_;
  Scrubber::Replacements spellings_;
  SetCertificates certificates_;
  std::optional<SessionCa> authority_;
  TlsContext client_;
};

}  // namespace cordon
