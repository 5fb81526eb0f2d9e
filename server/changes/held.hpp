#pragma once

#include <string>

namespace cordon {

/// Takes a file or tree that the agent made out of its place, and keeps it under `store`. Returns where it now is:
/// beside the original under a harmless name, if the store cannot take it. Empty if it had gone already.
std::string hold_change(const std::string& store, const std::string& path);

}  // namespace cordon
