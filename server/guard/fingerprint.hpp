#pragma once

// For the backend that cannot stop changes to protected files, and reports them instead.

#include <map>
#include <set>
#include <string>

#include "policy/policy.hpp"

namespace cordon {

/// For each protected path in a writable tree, a value that changes when anything at or below it does.
using Fingerprints = std::map<std::string, uint64_t>;

Fingerprints fingerprint_protected(const Policy& policy, const std::set<std::string>& guarded);
/// The paths that differ now. Brings `known` up to date.
Strings changed_since(const Policy& policy, Fingerprints& known);

}  // namespace cordon
