#pragma once

// The first release kept a file `list.jsonl` for each session, and loose objects. The lists are read into the database
// and left as they are. The objects stay where they are, for as long as a checkpoint needs them.

#include "workspace/store/store.hpp"

namespace cordon {

/// The ids of the sessions that have such a list.
Strings first_format_lists(const std::string& directory);
bool has_imported_first_format(Database& database, const std::string& directory);
void import_first_format(Store& store, const std::string& directory);
/// A list does not say how the project was after its last call. The next look at it has to do.
void complete_first_format(Store& store, const TreeEntry& present);

}  // namespace cordon
