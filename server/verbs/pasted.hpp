#pragma once

// Chat programs and word processors turn "--" into a dash and quotes into curly ones, and people paste the result.

#include "os/text.hpp"

namespace cordon {

/// A verb's arguments as they were meant. The name of a file that exists stays as it is. Throws for what is unclear.
Strings as_meant(const std::string& verb, const Strings& words);

/// Throws if the part of `path` that does not exist looks like the rest of a sentence. `unquoted` says that it came as
/// several words, which may not all be meant for it.
void refuse_garbled_path(const std::string& path, bool unquoted);

}  // namespace cordon
