#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/json.hpp"

namespace cordon {

/// Claude Code's settings files, for the hook and for `doctor`.
class ClaudeSettings {
 public:
  struct File {
    std::string path;
    Json content;
  };

  ClaudeSettings(const std::string& home, const std::string& project);
  /// ~/.claude, unless CLAUDE_CONFIG_DIR says otherwise.
  static std::string directory(const std::string& home);
  static Strings managed_directories();
  /// In rising precedence, whether or not they exist.
  static Strings paths(const std::string& home, const std::string& project);
  /// Null if it is missing or not JSON.
  static Json read(const std::string& path);

  /// In rising precedence.
  const std::vector<File>& files() const { return files_; }
  /// The file that has the last word on a setting, if that word is `true`.
  std::optional<std::string> file_that_enables(const std::string& pointer) const;

 private:
  std::vector<File> files_;
};

}  // namespace cordon
