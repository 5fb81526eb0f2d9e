#pragma once

// What `diff` has shown of the files that land only when they are named, so that `apply` lands no other version.

#include "git/digest.hpp"
#include "workspace/review/pending.hpp"

namespace cordon {

/// Begins the digest of a change's new version, to which its bytes are added.
Digest digest_for(const Change& change);

class ShownChanges {
 public:
  explicit ShownChanges(const SessionDir& session);

  /// Runs `show`, and notes the version that it had before it.
  void note(const Change& change, const std::function<void()>& show);
  void forget(const Change& change) { digests_.erase(change.path); }
  /// Forgets what is no longer held, and stores the rest.
  void store(const Pending& pending);

  /// The digest that the change has to have. Nothing if the human has seen no file under the name that lands it.
  std::optional<std::string> expected_of(const Change& change) const;
  static std::string digest_of(const Change& change);

 private:
  std::string file_;
  Variables digests_;
};

}  // namespace cordon
