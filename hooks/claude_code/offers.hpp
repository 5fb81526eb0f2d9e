#pragma once

// The changes to the user's own settings that `setup` offers.

#include "hooks/agent.hpp"

namespace cordon::claude_code {

std::vector<SetupOffer> setup_offers();
/// Takes the status line out again, if it is Cordon's.
void withdraw_status_line();

}  // namespace cordon::claude_code
