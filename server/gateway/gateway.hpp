#pragma once

#include "os/fd.hpp"

namespace cordon {

/// `cordon gateway`: the process that parses what commands send to the network. It confines itself first, and serves
/// until the supervisor, at the other end of `socket`, has ended.
[[noreturn]] void run_gateway(Fd socket);

}  // namespace cordon
