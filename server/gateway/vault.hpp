#pragma once

#include <optional>

#include "gateway/scrubber.hpp"
#include "gateway/session_ca.hpp"
#include "gateway/wire.hpp"
#include "policy/secret.hpp"
#include "session/directory.hpp"

namespace cordon {

/// The secrets' real values, and the one place that puts them into a request.
class Vault {
 public:
  using Variables = std::map<std::string, std::string>;
  Vault(SessionDir session, Variables user_environment)
      : session_(std::move(session)), user_environment_(std::move(user_environment)) {}

  /// These are switched on from now on, and no others.
  void follow(const std::vector<Secret>& secrets);
  bool any_on() const;
  /// Notes values of the caller's variables, and reads the sources that are due. Returns what went wrong.
  Strings load(const Variables& offered, const Strings& search_path);
  /// The placeholders, and git's settings for them.
  Variables variables() const;

  SecretTransport transport_to(const Endpoint& endpoint, bool loopback) const;
  /// Puts real values in place of the placeholders in the head's fields. Returns the secrets' names.
  /// Throws if a secret's rules forbid the request. `needed` is what the connection requires of a secret.
  Strings inject(HttpHead& head, const Endpoint& endpoint, bool loopback, SecretTransport needed);
  /// Every value that was ever loaded, because a reply may come after a secret was switched off.
  const Scrubber::Replacements& spellings() const { return spellings_; }

  SessionCa& authority();
  const TlsContext& client();

 private:
  struct Entry {
    Secret secret;
    std::string placeholder;
    std::string value;
    bool on = false;
  };
  std::string read_source(const Entry& entry, const Strings& search_path) const;
  void count_use(const Secret& secret) const;

  SessionDir session_;
  Variables user_environment_;
  Variables offered_;
  std::map<std::string, Entry> entries_;
  Scrubber::Replacements spellings_;
  std::optional<SessionCa> authority_;
  TlsContext client_;
};

}  // namespace cordon
