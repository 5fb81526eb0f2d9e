#pragma once

#include <vector>

#include "policy/grant.hpp"
#include "policy/policy.hpp"

namespace cordon {

struct OpenCall {
  PolicyPtr policy;
  int64_t began = 0;
};

/// What may leave the session at this moment.
struct Allowance {
  Policy network;  ///< It has only what verdicts about hosts depend on.
  std::vector<Secret> secrets;
  Strings authority_files;
};

/// A --once grant holds only while the call that spent it is under way, and until any later deny or taint.
Allowance allowance_of(const Policy& policy, const std::vector<Grant>& grants, const std::vector<OpenCall>& calls);

}  // namespace cordon
