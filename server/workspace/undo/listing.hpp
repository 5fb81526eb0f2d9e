#pragma once

// What the last scan saw in each directory, so that the next reads only the files that have changed.

#include <vector>

#include "workspace/store/store.hpp"

namespace cordon {

/// Stands for a file's inode, size and times. It is 0, which matches nothing, if the file changed at `trusted_before`
/// or later, because another change could then leave the same times.
uint64_t scan_stamp(const struct stat& info, int64_t trusted_before);
/// For one of git's packs, whose change time also moves with the store's own link to it.
uint64_t pack_stamp(const struct stat& info);
/// The id of something that is left out. It stays through a rename, and for a directory through any change inside.
ObjectId identity_of(int directory, const std::string& name);
ObjectId identity_of(const std::string& path);

struct Listing {
  /// Empty if the store has none.
  static Listing read(Store& store, const std::string& path);
  void write(Store& store, const std::string& path) const;

  struct Name {
    TreeEntry entry;
    uint64_t stamp = 0;
  };
  /// `hint` is where in the tree it probably is.
  Name find(const std::string& name, size_t hint) const;

  ObjectId id{};
  Tree tree = {};
  std::vector<uint64_t> stamps = {};  ///< One for each name in the tree.
  uint64_t own_stamp = 0;             ///< While the directory has it, it has these names.
};

}  // namespace cordon
