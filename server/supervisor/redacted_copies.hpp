#pragma once

#include "os/text.hpp"
#include "sandbox/survey.hpp"

namespace cordon {

/// Keeps copies of hidden configuration files without their credentials, for commands to read instead.
class RedactedCopies {
 public:
  /// `temp` is the session's temp directory.
  explicit RedactedCopies(std::string temp) : temp_(std::move(temp)) {}

  void add_to(Survey& survey, const Policy& policy);

 private:
  std::string temp_;
  Variables stamps_;
};

}  // namespace cordon
