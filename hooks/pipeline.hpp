#pragma once

// What happens at each of an agent's events, whichever agent it is.

#include "hooks/two_hooks.hpp"
#include "hooks/visit.hpp"
#include "protocol/control.hpp"

namespace cordon {

/// Returns the answer in the agent's format. Whatever goes wrong is a refusal. `started_by` is the hook's parent.
Json answer_hook(const Agent& agent, const Json& event, int started_by, Attachment attachment);

/// It objects if a name in the call's path was replaced since the call was judged.
ToolRecheck recheck_call(const SessionDir& session, const std::string& id, Moment moment);
/// What the model has not been told yet, as one text.
std::string take_model_notices(const SessionDir& session);
/// One text, in which each message starts with "cordon: ".
std::string signed_lines(const Strings& lines);

}  // namespace cordon
