#pragma once

#include <map>
#include <set>
#include <string>

#include "os/file.hpp"
#include "os/lookout.hpp"
#include "policy/policy.hpp"

namespace cordon {

/// What is on disk at the places that a policy cares about. With the policy, it is all that a plan depends on,
/// apart from the directories that a Landlock plan lists.
struct Survey {
  std::map<std::string, FileType> files;  ///< It has only those that exist.
  std::set<std::string> empty_placeholders;
  Strings host_sockets;
  std::map<std::string, std::string> replaced_files;  ///< For a system file, the name of the session's own version.
  std::map<std::string, std::string> redacted_files;  ///< For a hidden file, its copy without credentials.
  std::set<std::string> stale_files;                  ///< A layer goes on showing an older version of these real files.
  std::set<std::string> forbidden_files;  ///< These belong to another user, and their modes keep this one out.
  std::set<uint16_t> closed_ports;  ///< These ports of the machine's loopback stay closed, whatever the policy says.
  uint16_t gateway_port = 0;
  bool operator==(const Survey&) const = default;
};

/// file_type() for many paths, again and again: while a directory has not changed, neither have its entries' types.
class TypeCache {
 public:
  /// From here on, each directory is looked at once more.
  void next_round();
  FileType type_of(const std::string& path);

 private:
  struct Directory {
    uint64_t round = 0;
    std::pair<uint64_t, int64_t> stamp;
    std::map<std::string, FileType, std::less<>> types;
  };
  std::map<std::string, Directory, std::less<>> directories_;
  uint64_t round_ = 1;
};

/// Takes one survey after another, and looks at the disk only if something there may have changed.
class Surveyor {
 public:
  /// Looks at the policy's boundaries and links, and at `matches`: the existing files that its patterns name.
  /// `left_open` are protected names that stay writable because their content is checked instead.
  const Survey& take(const PolicyPtr& policy, const std::set<std::string>& matches,
                     const std::set<std::string>& left_open);

 private:
  PolicyPtr policy_;
  std::set<std::string> matches_;
  std::set<std::string> left_open_;
  Survey last_;
  TypeCache types_;
  Lookout lookout_{Lookout::Aspect::Names};
};

/// The allowed sockets that exist and are not Cordon's own.
Strings reachable_sockets(const Policy& policy, const Survey& survey);

/// The directories between a guarded path and the top of the writable tree that holds it. Renaming one of them would
/// carry the path out from under its rule.
Strings movable_ancestors(const Policy& policy, const std::string& path);

/// Refuses a policy that needs more single rules than a call can afford.
void require_affordable(size_t rules, size_t limit, const Survey& survey, const Policy& policy);

}  // namespace cordon
