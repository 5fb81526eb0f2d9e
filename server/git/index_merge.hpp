#pragma once

#include "git/index.hpp"
#include "os/text.hpp"

namespace cordon {

/// The paths whose entries differ, in order.
Strings index_differences(const GitIndex& one, const GitIndex& other);
/// Takes back in `now` the entries that changed from `before` to `after`, unless they have changed again. Nothing if
/// the result would have a name both as a file and as a directory, which sparse indexes can lead to.
std::optional<GitIndex> revert_in_index(const GitIndex& before, const GitIndex& after, const GitIndex& now);

}  // namespace cordon
