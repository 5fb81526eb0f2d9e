#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

namespace cordon {

/// A name in an open directory.
struct FileIn {
  int directory;
  const std::string& name;
  bool is_the_users = false;  ///< Then its mode is not touched, even if it cannot be read.
};

/// Copies single files from one tree into another, with their modes and times. They share their blocks where the file
/// system can do that. A job may be at work in either tree.
class CloneCopier {
 public:
  /// Without shared blocks, a larger file is refused.
  static constexpr off_t kLargestCopy = off_t{1} << 30;
  /// So is any file once this much has been copied.
  static constexpr off_t kMostCopied = off_t{4} << 30;

  /// `draft` is a name on the file system of `to` that no command can reach. A symlink that names a path in `from`
  /// comes to name the same one in `to`.
  CloneCopier(std::string draft, std::string from, std::string to)
      : draft_(std::move(draft)), from_(std::move(from)), to_(std::move(to)) {}

  /// Whether a copy of this file would take no room.
  bool shares_blocks(const std::string& path) const;
  /// `info` is how the source was found, and is kept up to date. `last_check` runs just before the target is replaced,
  /// and may throw. Returns how the copy was made, which is all zero if a job has changed it since.
  struct stat copy(FileIn source, struct stat& info, FileIn target, const std::function<void()>& last_check = {});
  /// The same for a target that has the content already.
  static struct stat copy_times(const struct stat& info, FileIn target, const std::function<void()>& last_check);
  void renew_budget() { budget_ = kMostCopied; }

 private:
  void write_draft(FileIn source, struct stat& info);

  std::string draft_;
  std::string from_;
  std::string to_;
  off_t budget_ = kMostCopied;
};

}  // namespace cordon
