#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>

#include "os/text.hpp"

namespace cordon {

/// Stands for one version of a file or, for a directory, for its mode.
using Version = uint64_t;
/// Also that of a socket, a FIFO or a device, none of which is copied.
constexpr Version kNoVersion = 0;
/// No file has it.
constexpr Version kUnknownVersion = UINT64_MAX;

Version version_of(const struct stat& info);
Version version_of(std::string_view description);
bool is_directory_version(Version version);

/// For each name in a clone, what it and its source were like when the two last agreed.
class CloneManifest {
 public:
  struct Entry {
    Version copy = kNoVersion;
    Version source = kNoVersion;
  };

  /// Reads the file if it is there.
  explicit CloneManifest(std::string file);

  Entry at(const std::string& name) const;
  /// Unless it is a directory, all below it is forgotten.
  void set(const std::string& name, Entry entry);
  Strings names_in(const std::string& directory) const;

  /// The clone has all that was done to the real files before this time.
  int64_t complete_as_of() const { return complete_as_of_; }
  /// The file exists only once this has been called. From then on, each entry is written at once.
  void save(int64_t complete_as_of);

 private:
  void enter(const std::string& name, Entry entry);

  std::string file_;
  std::map<std::string, Entry> entries_;
  int64_t complete_as_of_ = 0;
  size_t records_ = 0;  ///< It is 0 while there is no file.
};

}  // namespace cordon
