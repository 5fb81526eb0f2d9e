#pragma once

#include "gateway/uplink.hpp"

namespace cordon {

/// Stands in for the user's ssh agent, and takes three requests: to list the keys, to name the server, and to sign.
Async<> serve_ssh_client(Uplink& supervisor, SharedFd socket);

}  // namespace cordon
