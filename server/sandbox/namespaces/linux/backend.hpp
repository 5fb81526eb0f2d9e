#pragma once

#include "sandbox/backend.hpp"

namespace cordon {

/// Namespaces, Landlock and seccomp.
std::unique_ptr<Backend> start_namespace_backend(const std::string& temp);
}  // namespace cordon
