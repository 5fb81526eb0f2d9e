#pragma once

#include "sandbox/backend.hpp"

namespace cordon {

/// Namespaces, Landlock and seccomp.
std::unique_ptr<Backend> start_namespace_backend(const std::string& temp);
/// Landlock and seccomp alone. `why` says what stood in the way of namespaces.
std::unique_ptr<Backend> start_landlock_backend(const std::string& identity, const std::string& why);

}  // namespace cordon
