#pragma once

// What each operating system supplies, in linux/ and macos/.

#include <memory>

#include "sandbox/backend.hpp"

namespace cordon {

const BackendKind& strongest_backend();
/// The strongest backend that works here, or the one that is `required`. Throws if there is none.
/// `temp` is the session's temp directory, and `identity` is the same for every supervisor of the session.
std::unique_ptr<Backend> start_backend(const BackendKind* required, const std::string& temp,
                                       const std::string& identity);
/// What the user can do if the strongest backend does not start. Empty if there is nothing.
std::string how_to_get_strongest_backend();

/// The first Landlock ABI that has each feature.
constexpr int kAbiRefer = 2;
constexpr int kAbiTruncate = 3;
constexpr int kAbiTcp = 4;
constexpr int kAbiScopes = 6;
constexpr int kAbiUnixSockets = 9;

/// 0 if the kernel has no Landlock. On macOS, where Linux's plans are only printed, the latest.
int landlock_abi();

/// Whether a process started from here can get a system-call listener. The kernel gives a process only one, and some
/// containers have taken it. On macOS, where Linux's plans are only printed, it is true.
bool can_listen();

/// Whether the process at the other end of a Unix socket is this user's, and in none of Cordon's sandboxes.
bool is_unconfined_peer(int socket);

/// Whether Seatbelt lets this process do an operation, or look up a service. On Linux nothing says no.
bool seatbelt_allows(const std::string& name);

/// From here on this process can only compute, and use descriptors that it has or is sent. Throws if that fails.
void confine_to_descriptors();

}  // namespace cordon
