#pragma once

// The checkpoints of one project, which its sessions share. docs/architecture.md describes the files.

#include "workspace/store/checkpoints.hpp"
#include "workspace/store/kept_packs.hpp"
#include "workspace/store/trees.hpp"

namespace cordon {

std::string store_directory(const std::string& state, const std::string& project);
/// It changes whenever the store is written, damaged or deleted.
std::string store_stamp(const std::string& directory);

/// The store, for one piece of work that has it to itself. What that writes counts once it is committed, whole, and is
/// then on the disk. Nothing stays open in between, so whatever happens to the files is seen the next time.
class Store {
 public:
  /// Waits for its turn, and creates the store if need be.
  explicit Store(const std::string& directory);
  /// Throws away a store that is damaged beyond repair.
  static void erase(const std::string& directory);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  void commit();
  /// Forgets the objects that are not as they were written, so that the next scan keeps them anew. False if all is
  /// well.
  bool heal();

  /// A number or a text that belongs to the store as a whole.
  std::string setting(const std::string& name);
  void set(const std::string& name, std::string_view value);

 private:
  std::string directory_;
  Fd lock_;

 public:
  /// There was a store here, and its database is gone.
  const bool was_lost;
  Database database;
  ObjectStore objects{database, directory_ + "/objects"};
  KeptPacks packs{database, objects};
  Trees trees{objects};
  Checkpoints checkpoints{database};
};

/// Gives `read` the lists, without waiting for whoever writes. It is not called if there is no store, or a damaged one.
void read_checkpoints(const std::string& directory, const std::function<void(const Checkpoints&)>& read);

}  // namespace cordon
