#pragma once

#include "os/text.hpp"
#include "sandbox/capabilities.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

/// For each file that commands see without its credentials, where that copy is kept.
Variables redacted_copies(const std::string& temp, const Policy& policy);

/// Keeps copies of hidden configuration files without their credentials, for commands to read instead.
class RedactedCopies {
 public:
  /// `temp` is the session's temp directory. Where the backend mounts files, a copy stands in its file's place.
  RedactedCopies(std::string temp, const Capabilities& can) : temp_(std::move(temp)), mounts_files_(can.mounts_files) {}

  /// `placeholders` are those of the logins that are switched on.
  void add_to(Survey& survey, const Policy& policy, const Variables& placeholders);
  /// Where the backend mounts files, ssh too gets copies of its configuration. `configs` starts with the user's own.
  void add_ssh_configs(Survey& survey, const Policy& policy, const Strings& configs);
  /// The copies are gone.
  void forget() { stamps_.clear(); }

 private:
  std::string temp_;
  bool mounts_files_;
  Variables stamps_;
};

}  // namespace cordon
