#pragma once

// The kernel tells a command only an error number. What the command then prints says what it was after.

#include <string>
#include <vector>

#include "os/text.hpp"

namespace cordon {

struct Clue {
  enum class Error { ReadOnly, Denied, Missing, Unreachable, NoKey };
  enum class Aim { Unknown, Create, MakeDirectory, ChangeDirectory };
  Error error;
  Aim aim = Aim::Unknown;
  Strings names = {};  ///< that could be paths, the likeliest first
  uint16_t local_port = 0;
};

/// At most a few dozen, from the start and the end of a long output.
std::vector<Clue> clues_in(std::string_view output, const std::string& command);

}  // namespace cordon
