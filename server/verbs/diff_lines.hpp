#pragma once

#include "verbs/review.hpp"

namespace cordon {

/// A unified diff of several files, for the user's screen.
class DiffLines {
 public:
  explicit DiffLines(const ReviewOptions& options) : options_(options) {}

  /// `path` is as it is shown. A mode is 0 where there is no file.
  void add(const std::string& path, unsigned old_mode, unsigned new_mode, const Patch& patch);
  /// The most lines that the screen takes.
  size_t limit() const;
  /// Empty, or it starts with an empty line. `verb` is what shows the rest in a terminal.
  std::string text(std::string_view verb) const;

 private:
  const ReviewOptions& options_;
  Strings lines_;
};

}  // namespace cordon
