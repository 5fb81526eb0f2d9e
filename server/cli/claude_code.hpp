#pragma once

#include "cli/doctor.hpp"
#include "control/verbs.hpp"

namespace cordon {

Reply setup_claude_code(bool remove);
/// Empty if Claude Code is not installed.
std::vector<Diagnosis> check_claude_code();

}  // namespace cordon
