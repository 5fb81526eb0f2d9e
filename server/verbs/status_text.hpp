#pragma once

#include "os/json.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {

/// Puts the JSON of `status` into words. What waits for the human comes first.
std::string status_table(const Json& status, const SessionDir& session, const SessionSnapshot& live,
                         const LoadedPolicy& loaded);
std::string status_line(const Json& status, const SessionSnapshot& live);

}  // namespace cordon
