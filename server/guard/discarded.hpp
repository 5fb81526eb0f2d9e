#pragma once

// What `discard` has dropped, and whatever else Cordon must not lose. It is kept for each project, so that it outlives
// the session, and `discard --restore` makes it held again.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "os/progress.hpp"

namespace cordon {

constexpr int kDiscardedDays = 30;

struct FileToKeep {
  std::string path;    ///< The real path that it is a version of.
  std::string source;  ///< The file, symlink or tree to copy. No symlink is followed on the way there, or in it.
};

/// One file, symlink, directory or deletion. What lies in a directory has items of its own.
struct DiscardedItem {
  std::string path;
  std::string source;      ///< Where the version is. It is empty for a deletion.
  unsigned mode = 0;       ///< The version's type and permissions, which the store fills in. It is 0 for a deletion.
  std::string stamp = {};  ///< What the real file must be like for the version to be no conflict. Empty if unknown.
  std::string base = {};   ///< A file with the text that the version was made from, if there is one.
  bool ordinary = false;   ///< It could have landed without being named.
};

struct Discard {
  uint64_t number = 0;
  int64_t time = 0;  ///< In milliseconds since 1970.
  std::string cause;
};

/// A project's numbered discards. No number is used twice. Several processes may use the store at once.
class DiscardStore {
 public:
  DiscardStore(std::string state, const std::string& project);

  /// Copies them under a new number, and returns that. `cause` is a few words for `discard --list`. Throws, having kept
  /// nothing, if one of them cannot be kept.
  uint64_t keep(const std::vector<FileToKeep>& files, const std::string& cause) const;
  /// The same for versions that the caller is about to remove. They are linked where possible, which takes no space.
  uint64_t take(const std::vector<DiscardedItem>& items, const std::string& cause, Progress& progress) const;

  /// Oldest first.
  std::vector<Discard> list() const;
  /// In the order in which they were kept. Throws if there is no such discard.
  std::vector<DiscardedItem> items(uint64_t number) const;

 private:
  std::string state_;
  std::string directory_;
};

/// Copies a file or a symlink with its mode, even one that its owner may not read. `last_check` is as for put_file().
void copy_version(const std::string& source, const std::string& copy, const std::function<void()>& last_check = {});

/// Removes every project's discards that are older than kDiscardedDays. Each use of a store does so too.
void prune_discarded(const std::string& state);

}  // namespace cordon
