#pragma once

#include "supervisor/own_places.hpp"

namespace cordon {

/// Carries out, on the session's own versions, the writes that a listener passes on. It goes by its own reading of the
/// policy and of the real files. The only real files that it changes are those of a directory that is removed whole.
class PlaceWrites {
 public:
  PlaceWrites(PolicyCache& cache, Notifier& notifier, PathGuard& guard, OwnPlaces& places)
      : cache_(cache), notifier_(notifier), guard_(guard), places_(places) {}

  /// A rename from elsewhere comes with the open directory of the old name.
  WriteResult serve(CallId id, const WriteCall& call, const SharedFd& source_directory);

 private:
  WriteResult serve_or_throw(CallId id, const WriteCall& call, const SharedFd& source_directory);
  WriteResult serve_place(CallId id, const WriteCall& call, const std::string& place, const SharedFd& source_directory);
  WriteResult move_in(const WriteCall& call, const OwnVersion& version, const Fd& source_directory);
  WriteResult serve_holder(const WriteCall& call);
  WriteResult remove_directory(CallId id, const std::string& path);
  WriteResult move_directory(const std::string& path) const;

  /// Whether it goes to one of git's files in a repository that the agent made, and leaves that harmless.
  bool stays_real(const WriteCall& call, const std::string& place, const SharedFd& source_directory) const;
  /// What commands see at a path in a place.
  mode_t mode_seen(const std::string& place, const std::string& path) const;
  bool goes_with_its_directory(const std::string& place) const;
  std::string place_of(const std::string& path) const;

  PolicyCache& cache_;
  Notifier& notifier_;
  PathGuard& guard_;
  OwnPlaces& places_;
  std::set<std::string> former_checkouts_;  ///< The user's nested checkouts whose repository has been removed.
};

}  // namespace cordon
