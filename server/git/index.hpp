#pragma once

// git's index, in versions 2 to 4, with either kind of id, and also if it is sparse or split. libgit2 reads only some
// of those.

#include <sys/stat.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cordon {

struct IndexEntry {
  std::string path;  ///< It starts at the top of the checkout.
  std::string blob;  ///< The blob's id, as raw bytes.
  unsigned mode = 0;
  unsigned stage = 0;  ///< It is 0 unless the path has a conflict.
  unsigned flags = 0;  ///< Assume-unchanged in the low half, and the extended flags in the high one.
  /// What git last saw of the file: its two times in seconds and nanoseconds, device, inode, mode, owners and size.
  std::array<uint32_t, 10> seen = {};

  /// Whether the file is just as git saw it.
  bool describes(const struct stat& info) const;
  /// What git saw does not count, because `git status` changes that.
  bool operator==(const IndexEntry& other) const {
    return path == other.path && blob == other.blob && mode == other.mode && stage == other.stage &&
           flags == other.flags;
  }
};

/// In git's order, which is by path and then by stage.
using GitIndex = std::vector<IndexEntry>;

/// Nothing if it is damaged. For a split index, `read_beside` gives the file of that name in the same directory.
std::optional<GitIndex> parse_git_index(std::string_view content,
                                        const std::function<std::string(const std::string&)>& read_beside);
/// Nothing if the file is missing or damaged.
std::optional<GitIndex> read_git_index(const std::string& file);
/// It leaves out the caches, which git makes again.
std::string format_git_index(const GitIndex& index, size_t id_size);

}  // namespace cordon
