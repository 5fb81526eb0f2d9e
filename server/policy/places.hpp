#pragma once

// A place is a file or a directory that Cordon protects by default, inside a writable tree. A session can have its own
// version of a place. What a lock or one of the human's own rules protects is none.

#include "policy/walk.hpp"

namespace cordon {

/// A Walk that also knows which place it is in.
class PlaceWalk {
 public:
  explicit PlaceWalk(const Policy& policy, Via via = Via::Command) : policy_(&policy), walk_(policy, via) {}
  static PlaceWalk to(const Policy& policy, const std::string& path, FileType type, Via via = Via::Command);
  PlaceWalk into(const std::string& name, FileType type) const;

  const Walk& walk() const { return walk_; }
  /// The place that this path is or lies in. Empty if there is none.
  const std::string& place() const { return place_; }
  /// Whether it would be a place, if no other kind of rule named something in it. Its entries are places instead.
  bool holds_places() const { return holds_places_; }
  /// Whether a directory above it is writable.
  bool below_writable() const { return below_writable_; }

 private:
  PlaceWalk(const Policy& policy, Walk walk) : policy_(&policy), walk_(std::move(walk)) {}

  const Policy* policy_;
  Walk walk_;
  std::string place_;
  bool holds_places_ = false;
  bool below_writable_ = false;
};

/// Whether it is one of git's own protected files, which a new repository may have while they are harmless.
bool is_vetted_place(const Policy& policy, const std::string& place);
/// Whether it is a repository's configuration, whose harmless keys reach the real file.
bool takes_harmless_changes(const Policy& policy, const std::string& file);

}  // namespace cordon
