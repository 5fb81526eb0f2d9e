#include "workspace/undo/stored_git.hpp"

#include "os/error.hpp"
#include "os/path.hpp"

namespace cordon {

std::string stored_text(Store& store, const TreeEntry& entry) {
  std::string text;
  if (entry.is_file()) store.objects.read(entry.id, [&](std::string_view piece) { text += piece; });
  return text;
}

std::optional<GitIndex> stored_index(Store& store, const TreeEntry& top, const std::string& path,
                                     const TreeEntry& entry) {
  if (entry.mode == 0) return GitIndex{};
  try {
    return parse_git_index(stored_text(store, entry), [&](const std::string& name) {
      return stored_text(store, store.trees.at(top, join_path(parent_of(path), name)));
    });
  } catch (const Error& error) {
    if (error.code != ENODATA) throw;
    return std::nullopt;
  }
}

GitIndex stored_index_in(Store& store, const TreeEntry& top, const std::string& git) {
  return stored_index(store, top, git + "/index", store.trees.at(top, git + "/index")).value_or(GitIndex{});
}

bool is_stored_git_directory(Trees& trees, const TreeEntry& directory) {
  const Tree& names = trees.of(directory);
  return names.contains("HEAD") && (names.contains("objects") || names.contains("commondir"));
}

std::string home_of_refs(Trees& trees, const TreeEntry& one, const TreeEntry& other, const std::string& path) {
  const auto is_git = [&](const TreeEntry& top, const std::string& directory) {
    return is_stored_git_directory(trees, trees.at(top, directory));
  };
  // From the outside in, because a branch may have any name.
  for (size_t end = path.find('/', 1); end != kNone; end = path.find('/', end + 1)) {
    if (!stores_git_refs(std::string_view(path).substr(end + 1))) continue;
    if (std::string directory = path.substr(0, end); is_git(one, directory) || is_git(other, directory))
      return directory;
  }
  return "";
}

GitFiles stored_ref_files(Store& store, const TreeEntry& top, const std::string& git) {
  std::vector<PathChange> found;
  const Tree& names = store.trees.of(store.trees.at(top, git));
  for (const char* name : {"HEAD", "packed-refs", "refs", "logs", "reftable"})
    store.trees.add_changes({name, {}, entry_in(names, name)}, found);
  GitFiles files;
  for (const auto& [path, nothing, entry] : found) {
    if (entry.is_file() && stores_git_refs(path)) files[path] = stored_text(store, entry);
  }
  return files;
}

}  // namespace cordon
