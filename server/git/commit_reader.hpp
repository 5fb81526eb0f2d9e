#pragma once

// This gives libgit2 a repository's own object files. The agent can make it wait, crash or use much memory there, so it
// does not belong in the supervisor. The agent cannot make it believe a wrong commit or tree.

#include <git2.h>

#include <map>
#include <optional>

#include "git/libgit.hpp"
#include "os/text.hpp"

namespace cordon {

/// What a commit has at a path. `Other` is a symlink or a submodule, also on the way there.
struct TreeItem {
  enum Kind { Unreadable, Absent, File, Directory, Other };
  Kind kind = Unreadable;
  std::string id = {};
  unsigned mode = 0;
  bool operator==(const TreeItem&) const = default;
};
/// It reads a mode as git does, which takes 0100664 for 0100644 and writes that in the next commit.
TreeItem tree_item(unsigned mode, std::string id);
using TreeItems = std::map<std::string, TreeItem>;

/// Reads each commit and tree once, and believes only those that have the hash that was asked for.
class CommitReader {
 public:
  /// It leaves out their alternates.
  explicit CommitReader(const Strings& object_directories);

  /// A tag stands for its commit.
  TreeItem find(const std::string& commit, const Strings& names);
  Strings parents_of(const std::string& commit);
  /// Nothing if it is unreadable.
  const std::optional<TreeItems>& tree(const std::string& id);
  std::optional<std::string> read_object(const std::string& id, git_object_t wanted_type);

 private:
  void add(git_odb_backend* backend);
  /// Empty if the commit is unreadable.
  const std::string& root_of(const std::string& commit);

  GitHandle<git_odb> database_;
  size_t budget_;
  std::map<std::string, std::string> roots_;
  std::map<std::string, std::optional<TreeItems>> trees_;
};

}  // namespace cordon
