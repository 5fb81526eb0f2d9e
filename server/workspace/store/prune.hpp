#pragma once

#include "workspace/store/store.hpp"

namespace cordon {

/// Frees what no checkpoint needs, and then the oldest contents, until the rest takes at most `limit` bytes beyond the
/// project as it is now, and the first and the latest checkpoint of each of the `favoured` sessions.
void prune_store(Store& store, const Strings& favoured, uint64_t limit);

}  // namespace cordon
