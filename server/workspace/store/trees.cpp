#include "workspace/store/trees.hpp"

#include "os/path.hpp"

namespace cordon {

const Tree& Trees::of(const TreeEntry& directory) {
  const ObjectId id = directory.is_directory() ? directory.id : ObjectId{};
  const auto found = known_.find(id);
  return found != known_.end() ? found->second : known_[id] = objects_.read_tree(directory);
}

std::string Trees::root_of(const TreeEntry& top, const std::string& path) {
  for (const auto& [root, entry] : of(top)) {
    if (within(path, root)) return root;
  }
  return "";
}

TreeEntry Trees::at(const TreeEntry& top, const std::string& path) {
  const std::string root = root_of(top, path);
  TreeEntry entry = entry_in(of(top), root);
  for (const auto& name : components(std::string_view(path).substr(root.size()))) {
    if (!entry.hides_names()) entry = entry_in(of(entry), name);
  }
  return entry;
}

std::vector<PathChange> Trees::changes(const TreeEntry& from, const TreeEntry& to) {
  std::vector<PathChange> found;
  for (const auto& [root, entry] : of(from)) {
    // One that the session has given up, or that has gone into a wider one, is not deleted.
    if (!root_of(to, root).empty()) add_changes({root, entry, at(to, root)}, found);
  }
  return found;
}

void Trees::add_changes(const PathChange& change, std::vector<PathChange>& found) {
  const auto& [path, from, to] = change;
  if (from == to) return;
  if (!from.is_like(to)) found.push_back(change);
  if (from.hides_names() || to.hides_names()) return;
  const Tree& before = of(from);
  const Tree& after = of(to);
  for (const auto& [name, entry] : before) {
    if (const TreeEntry now = entry_in(after, name); now != entry)
      add_changes({join_path(path, name), entry, now}, found);
  }
  for (const auto& [name, entry] : after) {
    if (!before.contains(name)) add_changes({join_path(path, name), {}, entry}, found);
  }
}

TreeEntry Trees::with(const TreeEntry& top, const std::map<std::string, TreeEntry>& entries) {
  Edit edits;
  for (const auto& [path, entry] : entries) {
    const std::string root = root_of(top, path);
    if (root.empty()) continue;
    Edit* at = &edits.below[root];
    for (const auto& name : components(std::string_view(path).substr(root.size()))) at = &at->below[name];
    at->wanted = &entry;
  }
  return edit(top, edits);
}

TreeEntry Trees::edit(const TreeEntry& now, const Edit& edits) {
  const TreeEntry wanted = edits.wanted != nullptr ? *edits.wanted : now;
  if (wanted.hides_names() || (now.hides_names() && edits.below.empty())) return wanted;
  if (!now.is_directory() && !wanted.is_directory() && wanted.mode != 0) return wanted;
  std::map<std::string, TreeEntry> names(of(now).begin(), of(now).end());
  for (const auto& [name, below] : edits.below) {
    if ((names[name] = edit(names[name], below)).mode == 0) names.erase(name);
  }
  if (names.empty() && !wanted.is_directory()) return wanted;
  const unsigned mode = wanted.is_directory() ? wanted.mode : (now.is_directory() ? now.mode : S_IFDIR | 0755);
  return {mode, objects_.write_tree({boost::container::ordered_unique_range, names.begin(), names.end()})};
}

}  // namespace cordon
