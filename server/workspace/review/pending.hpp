#pragma once

// Everything that a session holds back: what its layers have, its own versions of protected paths, and the
// protected names that were moved away.

#include <memory>

#include "guard/own_version.hpp"
#include "workspace/review/layer.hpp"
#include "workspace/review/own_writes.hpp"

namespace cordon {

struct Change {
  enum class Group {
    Plain,
    Git,      ///< Objects, branches and the index, which move together.
    Ignored,  ///< git ignores it.
    Cache,
    Same,  ///< The layer's version is no different from the real file.
  };

  std::string path;
  std::string source;      ///< Where the new version is. It is empty for a deletion.
  unsigned old_mode = 0;   ///< It is 0 if the name is new.
  unsigned new_mode = 0;   ///< It is 0 if the name is deleted.
  std::string stamp = {};  ///< The real file's stamp when it was compared.
  bool conflict = false;
  bool implied = false;  ///< It is a directory that only comes or goes with its files.
  const Layer* layer = nullptr;
  const OwnVersion* own = nullptr;
  std::string quarantined_in = {};  ///< Its directory in the quarantine, if it is in neither of those.
  bool restored = false;            ///< It is in the quarantine because it has come back from a discard.
  bool ordinary = false;            ///< It is in the quarantine only for want of a layer.
  std::string base = {};  ///< The file that has the text which the new version was made from, if that was kept.

  Group group = Group::Plain;
  std::string mark = {};       ///< Why it could run outside the sandbox. If set, it lands only when it is named.
  std::string marked_at = {};  ///< The path that the human has to name, or go below.
  std::optional<std::string> vetted = {};  ///< The very content that was found harmless, and so the one that lands.
  /// The new version together with what the user has changed. It is what `diff` shows and what lands.
  std::optional<std::string> merged = {};
  bool locked = false;
  bool hidden = false;  ///< The real file must not be shown.
};

/// Caches can be huge, so they are left out unless somebody asks for them.
enum class Caches { LeftOut, Included };

class Pending {
 public:
  Pending(const SessionDir& session, const SessionState& record, const Policy& policy, Caches caches);
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;

  /// Parents before their children.
  const std::vector<Change>& changes() const { return changes_; }
  const SessionDir& session() const { return session_; }
  const std::vector<Layer>& layers() const { return layers_; }
  /// Forgets a change, whether or not it was applied.
  void drop(const Change& change, OwnWriteLog& log) const;

 private:
  SessionDir session_;
  std::vector<Layer> layers_;
  std::vector<OwnVersion> own_;
  std::map<const Layer*, Bases> bases_;
  std::vector<Change> changes_;
};

/// A mode as a Change has it. It is 0 for a socket, a FIFO or a device.
unsigned mode_of(const struct stat& info);
/// Whether two files have the same bytes, or two symlinks the same target.
bool same_content(const std::string& a, const std::string& b);

/// Whether a file is just like `original`, which the agent cannot have written.
bool is_copy_of_protected(const Policy& policy, const std::string& file, const std::string& original);
/// Whether `diff` could have anything to show. Much quicker than finding out what.
bool may_hold_changes(const SessionDir& session, const std::string& home);

}  // namespace cordon
