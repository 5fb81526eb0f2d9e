#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

struct Patch {
  size_t added = 0;
  size_t removed = 0;
  std::string note;  ///< What stands in for the lines, as for a binary file.
  Strings lines;     ///< A unified diff from its first "@@" on. It is safe to print.
};

Patch patch_of(const Change& change);

}  // namespace cordon
