#pragma once

// Divides what has changed between two scans among those who have marked it.

#include "workspace/store/store.hpp"
#include "workspace/undo/marks.hpp"

namespace cordon {

/// Makes a segment of changes that lead to `top`.
Segment segment_of(Store& store, const TreeEntry& top, const std::vector<PathChange>& changes);

/// Adds to the session's checkpoints. Returns what was changed or removed, and had not been kept.
Strings attribute_changes(Store& store, const std::string& session, const TreeEntry& base, const TreeEntry& top,
                          Marks marks);

/// Replaces what a verb has planned with the part of it that `reached` shows.
void settle_planned(Store& store, const std::string& session, const Segment& planned, const TreeEntry& reached);

}  // namespace cordon
