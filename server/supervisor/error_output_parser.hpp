#pragma once

// The kernel tells a command only an error number. What the command then prints says what it was after.

#include <string>
#include <vector>

#include "os/text.hpp"

namespace cordon {

struct ErrorLine {
  enum class Cause { ReadOnly, Denied, Missing, Unreachable, NoKey, NoGpgKey, NotInLayer };
  enum class Aim { Unknown, Create, MakeDirectory, ChangeDirectory };
  Cause cause;
  Aim aim = Aim::Unknown;
  Strings names = {};  ///< The words that could be paths, the likeliest first.
  uint16_t local_port = 0;
  bool by_mode = false;  ///< The words are those of EACCES, and not of EPERM.
};

/// At most a few dozen, from the start and the end of a long output.
std::vector<ErrorLine> parse_error_output(std::string_view output, const std::string& command);

}  // namespace cordon
