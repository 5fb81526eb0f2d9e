#pragma once

// What the dashboard shows. Nothing here changes a session.

#include "session/session.hpp"

namespace cordon {

/// The status, and the journal from the byte `offset` on; with 0, its latest part.
Json live_view(const Session& session, int64_t offset);
Json changes_view(const Session& session);
/// What a profile with these add-ons would come to in this project.
Json profile_view(const Session& session, const std::string& profile, const Strings& addons);

}  // namespace cordon
