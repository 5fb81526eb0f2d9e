#pragma once

// Cordon's own JSON files, in their released format.

#include "os/json.hpp"
#include "session/state.hpp"

namespace cordon {

/// The format of everything that Cordon stores.
constexpr int kStateVersion = 1;

/// Null if there is no such file. Throws, ending with `fix`, if it is damaged or too new.
Json read_stored(const std::string& path, const std::string& fix);
void write_stored(const std::string& path, Json content);

// The readers throw Json::exception at a missing key or a wrong type.
Json json_of_grants(const std::vector<Grant>& grants);
std::vector<Grant> grants_from(const Json& json);
Json json_of_state(const SessionState& record);
SessionState state_from(const Json& json);

}  // namespace cordon
