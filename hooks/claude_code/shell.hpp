#pragma once

// Claude Code pastes its session's env files into every shell command, before the command itself. A line there hands
// the whole command to cordon-hook. Unlike a rewrite in PreToolUse, that leaves the user's permission rules matching
// the command that the model wrote.

#include <string>

#include "os/text.hpp"

namespace cordon::claude_code {

/// It does nothing in the shell that run_script() starts, so it can appear any number of times.
std::string wrapper_line(const std::string& state, const std::string& conversation);
/// The script that the client has given that shell in a variable. Empty if the system does not tell.
std::string carried_script(pid_t shell);
/// Makes sure that the line is in the env file, and that it comes before what other hooks put there.
void arm(const std::string& env_file, const std::string& line);

/// What the client's shell loads before it gets to that line. Throws if the user's own env file runs anything.
Variables loaded_before_line(const std::string& conversation, const std::string& directory, const std::string& home);

/// Runs `script` with `shell` in the conversation's sandbox.
int run_script(const std::string& state, const std::string& conversation, const std::string& shell,
               const std::string& script);

}  // namespace cordon::claude_code
