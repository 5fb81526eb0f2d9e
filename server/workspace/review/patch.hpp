#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

struct Patch {
  size_t added = 0;
  size_t removed = 0;
  std::string note;  ///< What stands in for the lines, as for a binary file.
  Strings lines;     ///< A unified diff from its first "@@" on. It is safe to print.
};

/// The most bytes that a side of a patch may have.
constexpr size_t kLargestShown = size_t{8} << 20;

/// Nothing stands for what is too large, or unreadable.
Patch patch_between(const std::optional<std::string>& before, const std::optional<std::string>& after);
Patch patch_of(const Change& change);
/// "added", "deleted" or "changed".
const char* kind_of_change(unsigned old_mode, unsigned new_mode);

}  // namespace cordon
