#pragma once

#include "gateway/uplink.hpp"

namespace cordon {

/// Stands in for the user's ssh agent, and takes two requests: to list the keys, and to sign.
Async<> serve_ssh_client(Uplink& supervisor, SharedFd socket);

}  // namespace cordon
