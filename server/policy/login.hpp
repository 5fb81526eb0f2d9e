#pragma once

// The credentials that the user's tools are set up with, offered as secrets. docs/secrets.md explains their names.

#include <optional>
#include <string>

#include "policy/secret.hpp"

namespace cordon {

/// In the place of a login's name, it stands for the user's credential helper.
constexpr const char* kGitCredential = "git-credential";
/// At the end of a secret's name, it lifts the limits on its requests.
constexpr std::string_view kWithWrites = "+write";

/// [NAME@]HOST[:PORT][+write]. Without a NAME, it means the logins that the user's own files give to that host.
struct LoginSecretName {
  std::string login;
  Endpoint host;
  bool writes = false;

  /// In its one spelling.
  std::string text() const;
  std::string without_writes() const { return LoginSecretName{login, host}.text(); }
};

std::optional<LoginSecretName> parse_login_secret(std::string_view text);

/// Nothing if it has no NAME and none of `known` is for its host. A NAME that none of them has is a variable's.
std::optional<Secret> login_secret(const LoginSecretName& name, const std::vector<Login>& known);

/// Where its value comes from, for a message.
std::string describe_source(const Secret& secret, const std::string& home);

}  // namespace cordon
