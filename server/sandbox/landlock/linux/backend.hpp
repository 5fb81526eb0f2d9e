#pragma once

#include <memory>

#include "sandbox/backend.hpp"

namespace cordon {

/// Landlock and seccomp alone. `why` says what stood in the way of namespaces.
std::unique_ptr<Backend> start_landlock_backend(const std::string& identity, const std::string& why);

}  // namespace cordon
