#pragma once

#include <string>

#include "hooks/commands/commands.hpp"

namespace cordon {

/// A repository's hooks as this session has them, where the real ones are read-only. They end with the session.
class OwnHooks {
 public:
  /// `repository` is the git directory that all its work trees share.
  OwnHooks(const BrokerPaths& paths, const std::string& repository);
  /// Whether any repository has some.
  static bool any(const BrokerPaths& paths);

  const std::string& directory() const { return directory_; }
  bool exist() const;
  /// Creates the directory, and copies the real hooks that are new or have changed.
  void follow_real() const;
  /// Writes a hook for each script in husky's directory, as its installer would.
  void install_husky(const std::string& scripts) const;

 private:
  std::string real_;
  std::string directory_;
};

}  // namespace cordon
