#pragma once

#include <atomic>
#include <string>

#include "os/text.hpp"

namespace cordon {

struct ChildResult {
  std::string output;  ///< stdout and stderr; the middle of a long one is left out
  int status = 0;
  bool timed_out = false;
};

/// The output goes through a nameless file in `scratch`, so that a background job can go on writing afterwards.
ChildResult run_child(const Strings& command, const std::string& directory, const std::string& scratch, double seconds,
                      const std::atomic<bool>& cancelled);

}  // namespace cordon
