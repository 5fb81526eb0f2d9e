#pragma once

#include "mac/sbpl.hpp"
#include "os/fd.hpp"

namespace cordon::test {

/// Answers one sandbox's system calls by its profile, and logs each denial, until its last process has ended.
/// Linux reads a path once more after the answer, so this holds only against programs that do not race it.
void enforce(const Sbpl& profile, const Fd& listener, const std::string& log);

}  // namespace cordon::test
