#pragma once

#include <map>

#include "os/text.hpp"

namespace cordon {

/// The arguments of one of the session's commands, as getopt reads them.
struct Options {
  /// The letters in `valued` take a value. Throws at any letter that is in neither list.
  Options(const std::string& command, const Strings& arguments, const std::string& plain, const std::string& valued);

  bool has(char letter) const { return values.contains(letter); }
  /// Several are joined by commas.
  std::string value(char letter) const { return has(letter) ? join(values.at(letter), ",") : ""; }
  /// Whether the option is absent, or lists this number.
  bool selects(char letter, int64_t number) const;

  std::map<char, Strings> values;
  Strings operands;
};

}  // namespace cordon
