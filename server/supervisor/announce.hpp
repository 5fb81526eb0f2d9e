#pragma once

#include <functional>
#include <string>

#include "os/json.hpp"

namespace cordon {

/// Journals an event, and tells the user and the model.
using Announce = std::function<void(const std::string& event, Json fields, const std::string& text)>;

}  // namespace cordon
