#pragma once

// Everything that a session holds back: what its layers have, and the protected names that were moved away.

#include <memory>

#include "policy/policy.hpp"
#include "workspace/review/layer.hpp"

namespace cordon {

struct Change {
  enum class Group {
    Plain,
    Git,      ///< objects, branches and the index, which move together
    Ignored,  ///< by git
    Cache,
    Same,  ///< the layer's version is no different from the real file
  };

  std::string path;
  std::string source;      ///< the new version; empty for a deletion
  unsigned old_mode = 0;   ///< 0 if the name is new
  unsigned new_mode = 0;   ///< 0 if it is deleted
  std::string stamp = {};  ///< of the real file, when it was compared
  bool conflict = false;
  bool implied = false;  ///< a directory that only comes or goes with its files
  const Layer* layer = nullptr;
  std::string quarantined_in = {};  ///< its directory in the store of held names, if it is not in a layer

  Group group = Group::Plain;
  std::string mark = {};                   ///< why it could run outside the sandbox
  std::string marked_at = {};              ///< the path that the human has to name, or go below
  std::optional<std::string> vetted = {};  ///< the very content that was found harmless, and so the one that lands
  bool locked = false;
  bool hidden = false;  ///< the real file must not be shown
};

class Pending {
 public:
  /// Caches are left out unless asked for, because they can be huge.
  Pending(const SessionDir& session, const SessionState& record, const Policy& policy, bool with_caches);
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;

  /// Parents before their children.
  const std::vector<Change>& changes() const { return changes_; }
  /// Forgets a change, whether or not it was applied.
  void drop(const Change& change) const;

 private:
  std::vector<Layer> layers_;
  std::map<const Layer*, Bases> bases_;
  std::vector<Change> changes_;
};

/// Whether `diff` could have anything to show. Much quicker than finding out what.
bool may_hold_changes(const SessionDir& session, const std::string& home);

}  // namespace cordon
