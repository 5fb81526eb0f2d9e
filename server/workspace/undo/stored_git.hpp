#pragma once

// Reads git's own files out of a checkpoint.

#include "git/index.hpp"
#include "git/refs.hpp"
#include "workspace/store/store.hpp"

namespace cordon {

/// Empty for anything but a file. Throws with the code ENODATA if the store has lost it.
std::string stored_text(Store& store, const TreeEntry& entry);
/// The index at `path`, with the content `entry`. Nothing if it is damaged or lost.
std::optional<GitIndex> stored_index(Store& store, const TreeEntry& top, const std::string& path,
                                     const TreeEntry& entry);
/// Empty if it is missing, damaged or lost.
GitIndex stored_index_in(Store& store, const TreeEntry& top, const std::string& git);
bool is_stored_git_directory(Trees& trees, const TreeEntry& directory);
/// The git directory whose references a file stores, in either tree. Empty if it stores none.
std::string home_of_refs(Trees& trees, const TreeEntry& one, const TreeEntry& other, const std::string& path);
GitFiles stored_ref_files(Store& store, const TreeEntry& top, const std::string& git);

}  // namespace cordon
