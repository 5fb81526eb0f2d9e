#pragma once

// Seeded random policies over a small tree of awkward names. RC_PARAMS in tests/run sets the seed.

#include <string>
#include <vector>

#include "os/json.hpp"
#include "os/text.hpp"
#include "policy/grant.hpp"

namespace cordon::test {

/// Relative to a scratch root that holds home/, home/project/ and outside/.
const Strings& tree_directories();
const Strings& tree_files();

struct RandomPolicy {
  Json profile;
  std::vector<Strings> grants;  ///< "allow" or "deny", a kind, and an absolute path
  std::string text() const;
};

// Call these inside rc::check.
/// It has only rules for files.
RandomPolicy random_policy(const std::string& root);
/// These have every kind of rule.
Json random_profile(const std::string& root);
std::vector<Grant> random_grants(const std::string& root);
/// It leaves some keys out, and so closes only some kinds.
Json random_ceiling(const std::string& root);

/// All besides files that those rules can be about.
const std::vector<Access>& named_accesses();

}  // namespace cordon::test
