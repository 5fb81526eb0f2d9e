#pragma once

#include <functional>

#include "os/json.hpp"

namespace cordon {

/// Answers the event on stdin. Any failure ends in status 2 and a message, on which every host blocks.
/// With `seconds`, so does taking longer than that: some hosts run the tool when they give up on a hook.
int answer_event(const std::function<Json(const Json&)>& answer, int seconds = 0);

}  // namespace cordon
