#pragma once

// The host starts a shell outside the sandbox, and only that shell hands the command to Cordon. Whatever it loads first
// runs unconfined.

#include "os/text.hpp"

namespace cordon {

enum class ShellKind { Plain, Login };

/// For each file or directory from which code is loaded then, what names it. `directory` is where the shell starts.
Variables loaded_before_wrapper(const std::string& shell, ShellKind kind, const std::string& directory,
                                const std::string& home);

}  // namespace cordon
