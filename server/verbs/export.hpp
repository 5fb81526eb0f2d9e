#pragma once

// A journal's entries as they leave the machine.

#include "os/json.hpp"
#include "session/directory.hpp"

namespace cordon {

class JournalExport {
 public:
  /// For entries that belong to no session.
  JournalExport();
  explicit JournalExport(const SessionDir& session);

  /// Takes out tokens of known shapes, and the values of the session's secrets and of the user's logins.
  Json without_secrets(Json value) const;
  /// One line of OTLP/JSON, with one log record. `entry` has at least a "time" and an "event".
  std::string as_otlp(const Json& entry) const;

 private:
  std::string session_;
  std::string home_;
  Json resource_;
  Strings values_;  ///< The longest comes first.
};

}  // namespace cordon
