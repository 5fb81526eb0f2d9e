#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "policy/policy.hpp"

namespace cordon {

/// Who reaches for a file: a confined command, or a tool that runs in the agent.
enum class Via { Command, Tool };

enum class Use { Read, Write };

enum class View { Hidden, ReadOnly, Writable, Private, Layered };

/// Reading and writing are decided apart, each by the most specific rule that speaks about it. That is why a `read`
/// rule never takes writing away and a `protect` rule never reveals anything.
struct Rights {
  const FileRule* read = nullptr;
  const FileRule* write = nullptr;
  View view() const;
  /// The rule behind the answer for reading or for writing.
  const FileRule& reason(Use use) const;
};

/// Follows a path down from "/" one name at a time, applying the rules on the way. The policy must outlive it.
/// Of the type of a name, it asks only whether that is a directory.
class Walk {
 public:
  explicit Walk(const Policy& policy, Via via = Via::Command);
  static Walk to(const Policy& policy, const std::string& path, Via via = Via::Command,
                 FileType type = FileType::Directory);
  Walk into(const std::string& name, FileType type) const;

  const std::string& path() const { return path_; }
  const Rights& rights() const { return rights_; }
  View view() const { return rights_.view(); }
  /// What is left of that for the real file, where nothing mounts a layer over it.
  View unmounted_view() const { return view() == View::Layered ? View::ReadOnly : view(); }
  bool in_repository() const { return in_repository_; }
  /// The last narrowing rule that names exactly this path, if any.
  const FileRule* guard() const { return guard_; }
  /// The rule of the layer through which this path is seen, even if only for reading. Null for the real file.
  const FileRule* layer() const { return layer_; }
  /// The rule by which this path is protected or hidden in its own right, or would be outside a layer.
  const FileRule* mark() const { return mark_; }
  /// Where that rule matched.
  std::string marked_at() const { return path_.substr(0, mark_length_); }
  /// Whether a rule other than a hide pattern names this path. A hide pattern speaks only of files that exist.
  bool forbids_creation() const { return forbids_creation_; }
  /// Whether a pattern could match further down.
  bool patterns_below() const { return !matches_.empty(); }
  /// Whether somebody has to look for what one of those matches.
  bool searched_patterns_below() const;
  /// Whether all of those are among the protections that Cordon has by default.
  bool only_default_patterns_below() const;
  /// Those patterns, each with what is left of it to match. One rule can appear with several remainders.
  std::vector<std::pair<const FileRule*, Strings>> remaining_patterns() const;
  /// The names in this directory that lead to rules without a pattern.
  Strings literals_below() const;
  /// Whether a protected name lies further down this very path, so that a symlink here would redirect it. That
  /// holds for all of a git directory, where git reads and writes through any symlink.
  bool leads_to_protected() const;

 private:
  /// A pattern in progress. Bit N is set if its first N components can have matched.
  struct Match {
    size_t rule;
    uint64_t positions;
  };
  void arrive(std::vector<size_t> matched, FileType type);
  void apply(const FileRule& rule);

  const Policy* policy_;
  Via via_;
  std::string path_ = "/";
  Rights rights_;
  const FileRule* guard_ = nullptr;
  const FileRule* layer_ = nullptr;
  const FileRule* mark_ = nullptr;
  size_t mark_length_ = 0;
  const FileRule* read_lock_ = nullptr;
  const FileRule* write_lock_ = nullptr;
  bool forbids_creation_ = false;
  bool sealed_ = false;
  bool in_repository_ = false;
  std::vector<Match> matches_;
};

/// Fills in the policy's derived members.
void index_rules(Policy& policy);

}  // namespace cordon
