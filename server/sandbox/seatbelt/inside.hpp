#pragma once

// sandbox-exec's own failures look like a command's exit status, so it starts a second stage, which reports from
// inside.

#include <set>

#include "sandbox/launch.hpp"

namespace cordon {

/// For cordon-hook. The command runs only if the sandbox refuses each of the `closed` ports.
Strings arguments_for_inside(const Launch& launch, const std::set<uint16_t>& closed);
/// `words` are those between "inside" and "--".
[[noreturn]] void run_inside(const Strings& words, const Strings& command);

}  // namespace cordon
