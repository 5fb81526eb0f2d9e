#pragma once

#include "gateway/uplink.hpp"

namespace cordon {

/// Stands in for the user's GnuPG agent. It takes the requests that a signature needs, and no others.
Async<> serve_gpg_client(Uplink& supervisor, SharedFd socket);

}  // namespace cordon
