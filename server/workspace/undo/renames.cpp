#include "workspace/undo/renames.hpp"

#include "workspace/undo/listing.hpp"

namespace cordon {

bool is_loss(const PathChange& change) {
  return change.from.is_left_out() && change.from.id != change.to.id &&
         !(change.from.hides_names() && change.to.is_directory() && identity_of(change.path) == change.from.id);
}

void Renames::add(const std::vector<PathChange>& changes) {
  // Under another name, a directory may no longer be ignored.
  for (const auto& [path, from, to] : changes) {
    if (to.is_left_out() || (to.is_directory() && !from.is_directory())) unexamined_.push_back(path);
  }
}

std::string Renames::place_of(const TreeEntry& left_out) {
  for (const auto& path : std::exchange(unexamined_, {})) places_[identity_of(path)] = path;
  const auto found = places_.find(left_out.id);
  return found == places_.end() ? "" : found->second;
}

}  // namespace cordon
