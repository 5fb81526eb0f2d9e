#pragma once

// Seeded random policies over a small tree of awkward names. RC_PARAMS in tests/run sets the seed.

#include <string>
#include <vector>

#include "os/json.hpp"
#include "os/text.hpp"

namespace cordon::test {

/// Relative to a scratch root that holds home/, home/project/ and outside/.
const Strings& tree_directories();
const Strings& tree_files();

struct RandomPolicy {
  Json profile;
  std::vector<Strings> grants;  ///< "allow" or "deny", a kind, and an absolute path
  std::string text() const;
};

/// Call it inside rc::check.
RandomPolicy random_policy(const std::string& root);

}  // namespace cordon::test
