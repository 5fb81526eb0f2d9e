#pragma once

#include <atomic>
#include <optional>

#include "git/libgit.hpp"
#include "os/progress.hpp"
#include "os/rewrite.hpp"
#include "workspace/store/database.hpp"
#include "workspace/store/tree.hpp"

namespace cordon {

/// The contents of files and directories, by their hashes. Any thread may use it.
///
/// A small one is a row of the table `objects`. A larger one is a file that the table `files` lists, and a very large
/// one is a list of such pieces. What neither table has may be in git's own form: in one of the packs that were kept,
/// or loose, as the first format left it. Nothing is compressed, because a call waits while it is written.
class ObjectStore {
 public:
  ObjectStore(Database& database, std::string directory) : database_(database), directory_(std::move(directory)) {}

  ObjectId write_blob(std::string_view content) { return write("blob", content); }
  /// Keeps the first `size` bytes. The pieces that it shares with `earlier` are only compared.
  ObjectId write_file(int file, uint64_t size, const ObjectId& earlier, Progress& progress);
  ObjectId write_tree(const Tree& tree);

  /// Throws with the code ENODATA, at the latest after the last piece, if it is missing or damaged.
  void read(const ObjectId& id, const Sink& sink) const;
  /// Like read(), but it returns false instead.
  bool try_read(const ObjectId& id, const Sink& sink) const;
  /// Nothing if it is missing, damaged or longer than `limit`.
  std::optional<std::string> read_text(const ObjectId& id, size_t limit) const;
  /// Empty for an entry that is no directory. Throws with the code EBADMSG if it is missing or damaged.
  Tree read_tree(const TreeEntry& entry) const;
  /// Whether an open file has just that content.
  bool is_content_of(const ObjectId& id, int file) const;
  /// A large file has several ids: git's, and that of its pieces.
  bool same_content(const ObjectId& a, const ObjectId& b) const;

  const std::string& directory() const { return directory_; }
  /// Lists a file that the caller is about to write, below the directory. False if it is listed already.
  bool add_file(const ObjectId& id, const std::string& name, uint64_t size);
  /// Whether this many bytes would leave the disk some room.
  bool has_room_for(uint64_t bytes) const;
  /// The paths of the files that were added since the last time.
  Strings take_new_files() { return std::exchange(new_files_, {}); }
  uint64_t bytes_written() const { return bytes_written_; }
  /// Whether a read has met content that does not have its hash.
  bool has_met_damage() const { return met_damage_; }

 private:
  ObjectId write(std::string_view type, std::string_view content);
  std::string pieces_of(const ObjectId& id) const;
  std::string file_of(const ObjectId& id) const;
  std::string read_whole(const ObjectId& id, std::string_view type) const;
  std::optional<std::string> read_from_git(const ObjectId& id) const;
  [[noreturn]] void fail_as_damaged() const;

  Database& database_;
  std::string directory_;
  mutable std::mutex mutex_;
  mutable GitHandle<git_odb> git_{nullptr, git_odb_free};
  Strings new_files_;
  std::atomic<uint64_t> bytes_written_ = 0;
  mutable std::atomic<bool> met_damage_ = false;
};

}  // namespace cordon
