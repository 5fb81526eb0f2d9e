#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "guard/discarded.hpp"
#include "os/fd.hpp"

namespace cordon {

/// What is in quarantine is a copy, often made between a command's creating the file and its first write.
class LateWrites {
 public:
  void follow(Fd original, std::string copy);
  /// Copies what has been written since. A file is followed for a second, and then until the next call of this.
  void collect();

 private:
  struct File {
    Fd original;
    std::string copy;
    int64_t since;
  };
  std::vector<File> files_;
};

/// Takes a file or tree that the agent made out of its place, and keeps it under `store`. Returns where it now is:
/// beside the original under a harmless name, if the store cannot take it. Empty if it had gone already.
std::string quarantine_file(const std::string& store, const std::string& path, LateWrites& late);
/// Whether the real file has changes that a version lacks.
enum class Conflict { No, Yes };
/// Moves a version that never was in its place there, from `source` in Cordon's state.
void quarantine_version(const std::string& store, const std::string& path, const std::string& source,
                        Conflict conflict);
/// Keeps a copy of a version that was discarded, with what is known of its base.
void quarantine_again(const std::string& store, const DiscardedItem& item);
/// Says that the real file, as it is now, is no edit of the user's.
void renew_quarantined(const std::string& kept_at);

struct QuarantineEntry {
  std::string path;
  std::string directory;
  int64_t since = 0;       ///< In nanoseconds. A real file that is newer conflicts with it.
  std::string stamp = {};  ///< If it is set, it decides instead: a real file with another stamp conflicts with it.
  bool restored = false;   ///< It has come back from a discard.
  bool ordinary = false;   ///< It is no protected name, and is here only for want of a layer.
  std::string content() const { return directory + "/content"; }
  /// If this file exists, it has the text that the content was made from.
  std::string base() const { return directory + "/base"; }
};

/// Oldest first.
std::vector<QuarantineEntry> quarantine_entries(const std::string& store);

}  // namespace cordon
