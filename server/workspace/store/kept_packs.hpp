#pragma once

// git's packs are kept as they are. A large one is cloned where the file system can do that. Otherwise a hard link, or
// just the open file, holds it at once, and a copy follows in the background, because neither of those would survive a
// write in place. For as long as that copy is due, there is a file beside the pack's whose name ends in ".part".

#include "workspace/store/objects.hpp"

namespace cordon {

struct DueCopy {
  std::string path;
  Fd source;
  Fd part;  ///< Whoever is making the copy has this locked.
  ino_t inode = 0;
  bool is_linked = false;  ///< If so, the copy may be left to a later session.

  /// Goes on where an earlier try has stopped.
  void make() const;
};

class KeptPacks {
 public:
  KeptPacks(Database& database, ObjectStore& objects) : database_(database), objects_(objects) {}

  /// Nothing if the store has another content under that name, or no room. Any thread may call it.
  std::optional<ObjectId> keep(int directory, const std::string& name);
  /// Files that git's index vouched for are read from this one, so it stays for as long as they do.
  void use_as_source(const ObjectId& id);

  /// Takes on the copies that others have begun.
  void find_unfinished();
  std::vector<DueCopy> take_due() { return std::exchange(due_, {}); }

 private:
  bool bring_in(Fd source, int directory, const std::string& name, const struct stat& info);

  Database& database_;
  ObjectStore& objects_;
  std::mutex mutex_;
  std::map<ObjectId, ino_t> brought_in_;
  std::vector<DueCopy> due_;
};

/// Whether some process is still copying a pack that has no link under this path.
bool is_being_copied(const std::string& path);
/// Waits for all of those in a store's directory of objects.
void await_pack_copies(const std::string& objects);

}  // namespace cordon
