#pragma once

#include "os/json.hpp"

namespace cordon {

/// Throws unless the arguments fit the tool's input schema, which is a flat object.
void check_arguments(const Json& schema, const Json& arguments);

}  // namespace cordon
