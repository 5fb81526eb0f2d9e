#pragma once

#include <map>
#include <set>
#include <string>

#include "git/index.hpp"
#include "git/libgit.hpp"
#include "os/file.hpp"

namespace cordon {

/// git's ignore rules. Each file of rules is read once, when a question first needs it.
class IgnoreRules {
 public:
  /// libgit2 is given copies, in a directory whose path starts with `scratch`. The rules of the home do not count.
  IgnoreRules(std::string scratch, std::string home) : scratch_(std::move(scratch)), home_(std::move(home)) {}
  ~IgnoreRules();
  IgnoreRules(const IgnoreRules&) = delete;
  IgnoreRules& operator=(const IgnoreRules&) = delete;

  /// What git tracks is never ignored, and neither is a directory that holds any of it, or anything in a `.git`.
  /// `root` is the project, or another directory of the session, that the path lies in.
  bool ignores(const std::string& root, const std::string& path, FileType type);

 private:
  void start();
  void learn(const std::string& directory);
  bool is_tracked(const std::string& path);

  std::string scratch_;
  std::string home_;
  GitHandle<git_repository> repository_{nullptr, git_repository_free};
  std::set<std::string> learnt_;
  std::map<std::string, GitIndex> indexes_;
};

}  // namespace cordon
