#pragma once

// Without an overlay, commands get another HOME: a directory beside their caches that is filled with symlinks to the
// real files, and with copies of small dotfiles. Whatever else is there is the agent's, and counts as the home's layer.

#include <map>
#include <set>

#include "policy/walk.hpp"
#include "sandbox/capabilities.hpp"
#include "workspace/review/caches.hpp"

namespace cordon {

/// Empty if commands are to use the real home.
std::string private_home_of(const Policy& policy, const Capabilities& can);

/// Invariant: each name in it is either provided (see Layer::is_provided) or the agent's, and refresh() changes only
/// those that are provided. Its path belongs to the project and outlasts the session, because tools write that path
/// into projects. The agent's files go back to the session's own layer when it ends, or when the next session finds
/// them.
class PrivateHome {
 public:
  PrivateHome(const SessionDir& session, const std::string& home, const PrivateCaches& caches);

  /// Brings what is provided up to date. `redacted` has the copy to show for each file that has one.
  /// Returns the real paths of what the agent has written since the last time.
  Strings refresh(const PolicyPtr& policy, const Variables& redacted);
  /// No job may be left.
  void give_back();

 private:
  /// What a directory was like when it was last listed.
  struct Listing {
    std::string stamp;
    Strings unsettled;  ///< These names can change without it.
  };
  void fill(const Walk& directory);
  Strings names_in(const Walk& directory, int own) const;
  /// True if it has to be looked at every time.
  bool provide(const Walk& directory, int own, const std::string& name);
  bool provide_directory(const Walk& file, bool is_there);
  bool is_opened_up(const Walk& directory) const;
  void provide_copy(const std::string& path);
  void note_change(const std::string& path);

  SessionDir session_;
  Layer layer_;
  PolicyPtr policy_;
  Variables redacted_;
  std::map<std::string, Listing> listings_;
  Variables copied_;             ///< For each copy, the real file's stamp.
  std::set<std::string> made_;   ///< The directories that are provided.
  std::set<std::string> known_;  ///< The agent's names that have a base.
  Strings news_;
  int64_t refreshed_;
};

}  // namespace cordon
