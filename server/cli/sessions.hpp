#pragma once

// `cordon session`.

#include "verbs/verbs.hpp"

namespace cordon {

enum class SessionList { Live, All };
Reply list_sessions(SessionList which);
/// Whose container images and volumes go, unless an engine is using them.
enum class Images { OfExpiredProjects, All };
Reply prune_sessions(Images images);
Reply stop_session(const std::string& id);

}  // namespace cordon
