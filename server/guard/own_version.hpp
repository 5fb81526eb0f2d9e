#pragma once

// A session's own version of a place (see policy/places.hpp), on disk. It is a plain copy, beside a second one of the
// real files as they were when the two last agreed. Commands can write the first, so nothing here follows a symlink.

#include <sys/stat.h>

#include "policy/places.hpp"
#include "session/directory.hpp"

namespace cordon {

class OwnVersion {
 public:
  /// Copies the real files. Throws if they are too large, or if another kind of rule names one of them.
  static OwnVersion make(const SessionDir& session, const Policy& policy, const std::string& place);
  static std::vector<OwnVersion> all(const SessionDir& session);

  const std::string& place() const { return place_; }
  /// Where the session's version of a real path is kept. Nothing is there if the session has deleted it.
  std::string own_of(const std::string& path) const { return directory_ + "/content" + path.substr(place_.size()); }
  std::string base_of(const std::string& path) const { return directory_ + "/base" + path.substr(place_.size()); }

  /// A mount needs a name to stand on, so a place that does not exist gets an empty directory or a dead socket in the
  /// real project. git lists neither. False if the right one is there already.
  bool lend_placeholder() const;
  /// False if there was none.
  bool withdraw_placeholder() const;
  /// Like examine(), but a placeholder counts as no file.
  struct stat examine_real(const std::string& path) const;

  /// It changes when a real file does. Throws as make() does.
  std::string real_stamp(const Policy& policy) const;
  /// Takes in what the user has changed. Where both have changed a file and no merge is possible, the user's wins, and
  /// the session's goes into `quarantine`. Returns those paths.
  Strings follow_real(const Policy& policy, const std::string& quarantine) const;
  /// The files and symlinks in which it differs from the real ones. Of very many, only the first.
  Strings differences() const;
  /// Whether it is the same down to its empty directories.
  bool is_redundant() const;

  /// Makes the session's version of one name the real one. A directory goes only if it is empty.
  void drop(const std::string& path) const;
  /// Puts what differs into `quarantine`, and ends this version. If that cannot be moved, it returns where it stays.
  std::string set_aside(const std::string& quarantine) const;
  void remove() const;

 private:
  OwnVersion(std::string place, std::string directory) : place_(std::move(place)), directory_(std::move(directory)) {}
  std::string placeholder_note() const { return directory_ + "/placeholder"; }
  bool is_like_real(const std::string& copy, const std::string& path) const;
  void follow(const PlaceWalk& above, const std::string& path, const std::string& quarantine, Strings& lost) const;
  void add_differences(const std::string& path, Strings& found) const;

  std::string place_;
  std::string directory_;
};

}  // namespace cordon
