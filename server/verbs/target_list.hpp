#pragma once

// Several targets in one command: `allow 2 3`, `allow net a.test b.test write ~/data`, `allow example.com`.

#include <variant>

#include "verbs/verbs.hpp"

namespace cordon {

/// A number is that of a refusal or a request.
using TargetOrNumber = std::variant<Target, uint64_t>;

/// `secrets` are the names that could be a secret's as well as a variable's. Throws for a word whose kind is unclear.
std::vector<TargetOrNumber> parse_targets(const std::string& verb, const Strings& words, const std::string& home,
                                          const Strings& secrets = {"GH_TOKEN"});

/// Joins the replies of several steps, and stops at one that fails. The JSON is the first's, with all under "each".
Reply run_each(const std::vector<std::function<Reply()>>& steps);

}  // namespace cordon
