#pragma once

// `cordon policy show`. The plan comes from a supervisor, by the code that makes it for a call.

#include "verbs/verbs.hpp"

namespace cordon {

/// For the session's next call.
Reply show_plan(const SessionDir& session);
/// For a new session in this directory. Where the backend cannot start, it shows an example, and says so.
Reply show_new_plan(const std::string& profile, const std::string& backend);

}  // namespace cordon
