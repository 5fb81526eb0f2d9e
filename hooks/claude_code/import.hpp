#pragma once

#include "os/text.hpp"

namespace cordon::claude_code {

struct Imported {
  std::string profile;  ///< Its text, in which comments name what is left out.
  Strings left_out;
};

/// For Claude Code's settings, or the .srt-settings.json of the sandbox that it builds on. Throws for any other file.
Imported import_sandbox_settings(const std::string& file, const std::string& home);
/// An add-on with only the rules that narrow, for settings that may have come with a clone.
Imported import_restrictions(const Strings& files, const std::string& home);

}  // namespace cordon::claude_code
