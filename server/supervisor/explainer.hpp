#pragma once

#include <set>
#include <vector>

#include "listener/listener.hpp"
#include "protocol/control.hpp"
#include "sandbox/capabilities.hpp"
#include "session/requests.hpp"
#include "supervisor/error_output_parser.hpp"

namespace cordon {

/// The refusals behind a command's errors. One counts only if the policy refuses it and it would work outside.
/// `own_ports` are the loopback ports on which the session's servers appear.
std::vector<Refusal> refusals_behind(const FailedCommand& failed, const Policy& policy, const Capabilities& can,
                                     const std::set<uint16_t>& own_ports);

/// The same for one error that is known exactly.
std::optional<Refusal> refusal_behind(const ErrorLine& error, const Policy& policy, const Capabilities& can);

/// Nothing if the write would have failed outside too.
std::optional<Refusal> refusal_of_write(const RefusedWrite& write, const Policy& policy);

/// What a grant has to create so that a write to `path` works. `wanted` is what the writer meant to make.
Shape shape_to_create(const Policy& policy, const std::string& path, Shape wanted);

}  // namespace cordon
