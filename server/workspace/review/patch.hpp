#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

struct Patch {
  size_t added = 0;
  size_t removed = 0;
  std::string note;  ///< what stands in for the lines, as for a binary file
  Strings lines;     ///< of a unified diff, from its first "@@" on, and safe to print
};

Patch patch_of(const Change& change);

}  // namespace cordon
