#pragma once

#include <memory>

#include "sandbox/backend.hpp"

namespace cordon {

std::unique_ptr<Backend> start_seatbelt_backend(const std::string& temp, const std::string& identity);

}  // namespace cordon
