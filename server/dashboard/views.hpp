#pragma once

// What the dashboard shows. Nothing here changes a session.

#include "session/directory.hpp"

namespace cordon {

/// The status, and the next part of the journal from the byte `offset` on.
Json live_view(const SessionDir& session, int64_t offset);
Json changes_view(const SessionDir& session);
/// What a profile with these add-ons and the session's grants would come to in this project.
Json profile_view(const SessionDir& session, const std::string& profile, const Strings& addons);

}  // namespace cordon
