#pragma once

#include <functional>

#include "policy/walk.hpp"

namespace cordon {

/// Visits the small regular files below a directory that a command could read, nearest first. It leaves out
/// dependencies, caches and repositories, and stops after `most_names`.
void visit_readable_files(const Policy& policy, const std::string& top, size_t deepest, size_t most_names,
                          const std::function<void(const std::string& path)>& visit);
/// Empty for a file that is large or missing.
std::string small_text(const std::string& path);
bool is_dotenv(const std::string& path);

}  // namespace cordon
