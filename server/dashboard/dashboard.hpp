#pragma once

#include "verbs/verbs.hpp"

namespace cordon {

/// The verb: starts the session's dashboard if need be, and opens it. A host's answer never holds the address.
Reply open_dashboard(const SessionDir& session, Caller caller);
/// The server. It writes "ready" to `report`, and ends with the session.
int serve_dashboard(const SessionDir& session, Fd report);

inline std::string dashboard_file(const SessionDir& session) { return session.file("dashboard.json"); }

}  // namespace cordon
