#pragma once

#include <string>

#include "policy/judge.hpp"
#include "protocol/events.hpp"

namespace cordon {

/// The KIND TARGET of a verb.
struct Target {
  Access access;
  std::string typed = {};  ///< A path is made absolute, but keeps its symlinks.
  bool directory = false;  ///< It was typed with a trailing slash.
};

/// `verb` is for the usage message.
Target parse_target(const std::string& verb, const Strings& words, const std::string& home);
/// One word that means the same in the agent, and in a shell in any directory.
std::string path_as_word(const std::string& path, const std::string& home);
/// For a confined command, and for the file as it is now.
Verdict judge_on_disk(const Policy& policy, const Access& access);
/// As `status` lists it.
std::string describe_grant(const Grant& grant, const std::string& home);
GrantEvent grant_event(const Grant& grant, const std::string& home);

}  // namespace cordon
