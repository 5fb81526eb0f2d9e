#pragma once

namespace cordon::claude_code {

/// Answers one hook event from stdin, and returns the exit status.
int answer_event();

}  // namespace cordon::claude_code
