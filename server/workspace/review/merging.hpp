#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

/// Merges a held text file with the real one, both of which began as `base`. If they fit together, the change gets its
/// merged content and is no conflict any more. `base_mode` says which side has changed the mode; with 0, the modes have
/// to be the same. The change must have been classified.
bool merge_change(Change& change, std::string_view base, unsigned base_mode = 0);

}  // namespace cordon
