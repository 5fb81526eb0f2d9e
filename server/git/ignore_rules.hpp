#pragma once

#include <set>
#include <string>

#include "git/libgit.hpp"
#include "os/file.hpp"

namespace cordon {

/// git's ignore rules, from copies of the project's files, so that a later edit there changes nothing.
class IgnoreRules {
 public:
  /// The copies are kept in `directory`, where those of an earlier run go on applying.
  explicit IgnoreRules(std::string directory);

  /// Takes the rules that stand in a directory. If it is the top of a checkout, also notes what git tracks there.
  void learn(const std::string& directory);
  /// Likewise for the directories above it, up to the top of their checkout.
  void learn_above(const std::string& directory, const std::string& home);
  /// What git tracks is never ignored, and neither is anything in a `.git`.
  bool ignores(const std::string& path, FileType type) const;

 private:
  void note_tracked(const std::string& checkout);
  bool matches(const std::string& path, FileType type) const;

  std::string directory_;
  GitHandle<git_repository> repository_;
  std::set<std::string> tracked_;  ///< It has only paths that the rules match.
};

}  // namespace cordon
