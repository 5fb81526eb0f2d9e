#pragma once

#include "os/json.hpp"

namespace cordon::claude_code {

Json answer(const Json& event);

}  // namespace cordon::claude_code
