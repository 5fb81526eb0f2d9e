#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "policy/policy.hpp"

namespace cordon {

/// git switches branches even if it cannot write a file. This notices the protected files that were left behind.
class GitDrift {
 public:
  explicit GitDrift(const std::string& checkout);

  /// The protected files that git has meant to change since the last look, and has not. `guarded` are those that exist.
  Strings look(const Policy& policy, const std::set<std::string>& guarded);

 private:
  std::string checkout_;
  std::string git_;
  std::optional<std::string> stamp_;
  std::map<std::string, std::string> blobs_;
};

}  // namespace cordon
