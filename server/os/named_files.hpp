#pragma once

// The files that a command line or a script names. Nothing is run, so a name that is only computed is not found.

#include <string>
#include <vector>

#include "os/text.hpp"

namespace cordon {

struct NamedFile {
  std::string path;
  bool relative = false;  ///< Which file it is depends on the directory in which the command starts.
};

/// The files that any word of `text` names, if they exist or the word looks like a script's path. Relative names start
/// at `base`, and so do those that follow a variable. The system's own programs are left out.
std::vector<NamedFile> files_named_in(const std::string& text, const std::string& base, const std::string& home);

/// The files that a script reads with `source` or `.`, whether or not they exist, except in a function. Variables have
/// the values that the script gives them, or else those in `variables`.
Strings files_sourced_by(const std::string& script, const std::string& base, Variables variables);

/// The existing files that a shell would put in the place of the pattern.
Strings files_matching(const std::string& pattern);

}  // namespace cordon
