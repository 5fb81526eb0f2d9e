#pragma once

#include "egress/owner.hpp"
#include "protocol/events.hpp"

namespace cordon {

/// Journals a signature that the human has approved. Otherwise it asks them to, and returns false.
/// `secret` is kSshSecret or kGpgSecret.
bool approve_signature(EgressOwner& owner, const std::string& secret, const SignatureEvent& signature);

}  // namespace cordon
