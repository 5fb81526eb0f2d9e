#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "git/libgit.hpp"
#include "os/rewrite.hpp"

namespace cordon {

using ObjectId = std::array<unsigned char, 20>;

std::string to_hex(const ObjectId& id);
/// All zero if the text is no id.
ObjectId object_id(const std::string& hex);

/// A name in a checkpoint. Unlike git's, it keeps every permission bit, and a directory may be empty.
struct TreeEntry {
  /// The mode of something that was there, but was too large or could not be read.
  static constexpr unsigned kNotKept = 0160000;

  unsigned mode = 0;  ///< 0 for nothing
  ObjectId id{};

  bool is_directory() const;
  bool operator==(const TreeEntry&) const = default;
};

using Tree = std::map<std::string, TreeEntry>;

/// git's loose objects. An object appears whole or not at all.
class ObjectStore {
 public:
  explicit ObjectStore(std::string directory);

  ObjectId write_blob(std::string_view content);
  /// Nothing if `content` does not give exactly `size` bytes.
  std::optional<ObjectId> write_blob(size_t size, const Content& content);
  void read_blob(const ObjectId& id, const Sink& sink) const;
  ObjectId write_tree(const Tree& tree);
  /// Empty for an entry that is no directory.
  Tree read_tree(const TreeEntry& entry) const;

  /// Calls `visit` with each path that differs, parents first. It returns whether to look inside a directory.
  using Visit = std::function<bool(const std::string& path, const TreeEntry& from, const TreeEntry& to)>;
  void compare(const std::string& path, const TreeEntry& from, const TreeEntry& to, const Visit& visit) const;

  /// Adds to `reachable` all that an entry needs and `known` lacks. Returns how much of the disk the additions take.
  uint64_t add_reachable(const TreeEntry& entry, std::set<ObjectId>& reachable,
                         const std::set<ObjectId>& known = {}) const;
  void remove_all_but(const std::set<ObjectId>& reachable) const;

 private:
  ObjectId write(std::string_view content, git_object_t type);
  std::string file_of(const ObjectId& id) const;

  std::string directory_;
  GitHandle<git_odb> database_;
};

}  // namespace cordon
