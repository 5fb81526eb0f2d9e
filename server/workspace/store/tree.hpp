#pragma once

// A project's state is a tree. The names in its top are the whole paths of the session's roots.

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <boost/container/flat_map.hpp>
#include <string>
#include <string_view>

namespace cordon {

using ObjectId = std::array<char, 20>;

inline std::string_view bytes_of(const ObjectId& id) { return {id.data(), id.size()}; }
inline ObjectId object_id(std::string_view bytes) {
  ObjectId id{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), id.size()), id.begin());
  return id;
}

/// A name in a checkpoint. Unlike git's, it keeps every permission bit, and a directory may be empty.
struct TreeEntry {
  // The modes of what was there, but was not kept. Its id tells which file it was, as identity_of() describes.
  static constexpr unsigned kUnreadable = 0160000;
  static constexpr unsigned kLargeFile = 0160001;
  static constexpr unsigned kLargeDirectory = 0160002;
  static constexpr unsigned kRebuilt = 0160003;  ///< A dependency or build directory.

  unsigned mode = 0;  ///< 0 for nothing
  ObjectId id{};

  bool is_directory() const { return S_ISDIR(mode); }
  bool is_file() const { return S_ISREG(mode); }
  bool is_left_out() const { return (mode & S_IFMT) == kUnreadable; }
  /// Whether there may be names below it of which the checkpoint knows nothing.
  bool hides_names() const { return is_left_out() && mode != kLargeFile; }
  /// Equal, apart from what is in a directory.
  bool is_like(const TreeEntry& other) const { return mode == other.mode && (is_directory() || id == other.id); }
  bool operator==(const TreeEntry&) const = default;
};

inline unsigned kept_mode(const struct stat& info) {
  return S_ISLNK(info.st_mode) ? S_IFLNK : info.st_mode & (S_IFMT | 0777);
}

using Tree = boost::container::flat_map<std::string, TreeEntry, std::less<>>;

inline TreeEntry entry_in(const Tree& tree, std::string_view name) {
  const auto found = tree.find(name);
  return found == tree.end() ? TreeEntry{} : found->second;
}

/// A top as the database has it. Without any bytes it is nothing.
inline TreeEntry top_from(std::string_view bytes) {
  return bytes.empty() ? TreeEntry{} : TreeEntry{S_IFDIR, object_id(bytes)};
}

}  // namespace cordon
