#pragma once

#include "os/json.hpp"

namespace cordon {

/// A tool call's arguments. Whatever cannot be judged throws.
class ToolInput {
 public:
  /// Relative paths start at `directory`.
  ToolInput(std::string tool, const Json& input, std::string directory, std::string home);

  bool has(const char* key) const { return !member(input_, key).is_null() && member(input_, key) != Json(""); }
  std::string text(const char* key) const;
  /// As hosts read it: trimmed, and with ".." taken out before any symlink is followed.
  std::string path_from(std::string_view typed) const { return path_from(typed, directory_); }
  std::string path(const char* key) const { return path_from(text(key)); }
  std::string path_or_here(const char* key) const { return has(key) ? path(key) : path_from("."); }
  /// A pattern can be absolute, or climb out of the directory.
  std::string root_of_glob(const std::string& pattern, const std::string& base) const;

 private:
  std::string path_from(std::string_view typed, const std::string& base) const;

  std::string tool_;
  const Json& input_;
  std::string directory_;
  std::string home_;
};

}  // namespace cordon
