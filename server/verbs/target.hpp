#pragma once

#include <string>

#include "os/json.hpp"
#include "policy/judge.hpp"

namespace cordon {

/// The KIND TARGET of a verb.
struct Target {
  std::string kind;
  std::string value;       ///< as a grant stores it
  std::string typed;       ///< made absolute, but with its symlinks
  bool directory = false;  ///< typed with a trailing slash

  bool is_file() const { return kind == "read" || kind == "write"; }
  bool is_path() const { return is_file() || kind == "socket"; }
};

/// `verb` is for the usage message.
Target parse_target(const std::string& verb, const Strings& words, const std::string& home);
/// For a confined command.
Verdict judge_target(const Policy& policy, const Target& target);
/// "10m", "1h30m", "90s", in milliseconds.
int64_t parse_duration(const std::string& text);
std::string format_duration(int64_t ms);
/// As `status` lists it.
std::string describe_grant(const Grant& grant, const std::string& home);
Json grant_json(const Grant& grant, const std::string& home);

}  // namespace cordon
