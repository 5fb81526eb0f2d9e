#pragma once

namespace cordon {

/// Gives up every capability, and every way to gain one.
void drop_capabilities();

}  // namespace cordon
