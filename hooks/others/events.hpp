#pragma once

#include "os/json.hpp"
#include "session/hosts.hpp"

namespace cordon::others {

/// Throws to block. `started_by` is the hook's parent.
Json answer(const Host& host, const Json& event, int started_by);

}  // namespace cordon::others
