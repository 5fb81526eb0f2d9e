#pragma once

#include <functional>

#include "os/json.hpp"

namespace cordon {

/// Answers the event on stdin. Any failure ends in status 2 and a message, on which every host blocks.
/// With `seconds`, so does taking longer than that: some hosts run the tool when they give up on a hook.
int answer_event(const std::function<Json(const Json&)>& answer, int seconds = 0);

/// Answers each line on stdin with one line, for a caller that waits for every answer. It ends without an answer once
/// its program has been replaced or removed, and the caller then starts that anew.
int answer_events(const std::function<Json(const Json&)>& answer);

}  // namespace cordon
