#pragma once

#include "os/fd.hpp"

namespace cordon {

/// From inside the sandbox: a connection by way of the gateway that $CORDON_PROXY names.
/// Throws an Error whose code is EACCES if the policy refuses it.
Fd dial_through_gateway(const std::string& host, uint16_t port);

}  // namespace cordon
