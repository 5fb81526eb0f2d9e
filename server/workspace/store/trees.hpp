#pragma once

#include <map>
#include <vector>

#include "workspace/store/objects.hpp"

namespace cordon {

/// A path that is unlike in two trees. What is in a directory has changes of its own.
struct PathChange {
  std::string path;
  TreeEntry from;
  TreeEntry to;
};

/// Works on whole trees by path. It remembers the directories that it has read, and is for one thread.
class Trees {
 public:
  explicit Trees(ObjectStore& objects) : objects_(objects) {}

  ObjectStore& objects() const { return objects_; }
  const Tree& of(const TreeEntry& directory);
  /// Below something that hides names, it is that.
  TreeEntry at(const TreeEntry& top, const std::string& path);
  /// The root that the path lies in. Empty if there is none.
  std::string root_of(const TreeEntry& top, const std::string& path);
  /// Parents come first. A root that `from` lacks was added to the session later, and has no changes.
  std::vector<PathChange> changes(const TreeEntry& from, const TreeEntry& to);
  /// The same for what is at one path.
  void add_changes(const PathChange& change, std::vector<PathChange>& found);
  /// A directory keeps the names in it that are not given, and stays for as long as it has any.
  TreeEntry with(const TreeEntry& top, const std::map<std::string, TreeEntry>& entries);

 private:
  struct Edit {
    const TreeEntry* wanted = nullptr;
    std::map<std::string, Edit> below;
  };
  TreeEntry edit(const TreeEntry& now, const Edit& edits);

  ObjectStore& objects_;
  std::map<ObjectId, Tree> known_;
};

}  // namespace cordon
