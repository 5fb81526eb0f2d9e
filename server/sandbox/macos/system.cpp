#include "sandbox/system.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdint>

#include "assets/assets.hpp"
#include "os/error.hpp"
#include "os/platform.hpp"
#include "sandbox/seatbelt/macos/backend.hpp"
#include "sandbox/seatbelt/macos/tags.hpp"

namespace cordon {

// It is in libSystem, and takes a profile's text if `flags` is 0.
extern "C" int sandbox_init(const char* profile, uint64_t flags, char** error);

const BackendKind& strongest_backend() { return kSeatbeltBackend; }

std::unique_ptr<Backend> start_backend(const BackendKind* required, const std::string& temp,
                                       const std::string& identity) {
  if (required != nullptr && required != &kSeatbeltBackend) fail("the backend \"{}\" is Linux's", required->name);
  return start_seatbelt_backend(temp, identity);
}

std::string how_to_get_strongest_backend() { return ""; }

bool is_unconfined_peer(int socket) {
  uid_t user = 0;
  gid_t group = 0;
  pid_t peer = 0;
  socklen_t size = sizeof peer;
  if (getpeereid(socket, &user, &group) != 0 || user != geteuid() ||
      getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, &peer, &size) != 0)
    return false;
  return may_look_up(peer, "cordon.nobody") || (!may_look_up(peer, "cordon.confined") && process_info(peer));
}

int landlock_abi() { return kAbiUnixSockets; }

bool can_listen() { return true; }

bool seatbelt_allows(const std::string& name) {
  return contains(name, ".") ? may_look_up(getpid(), name)
                             : sandbox_check(getpid(), name.c_str(), SANDBOX_CHECK_NO_REPORT) == 0;
}

// In version 1 of the language, `deny default` leaves some operations open, so those that matter here are named.
void confine_to_descriptors() {
  const std::string profile = fmt::format(
      "(version 1) (define tag \"cordon gateway\") (deny default) (deny file-link file-clone process-info*)\n{}",
      shipped_files().at("seatbelt/unguarded.sb"));
  char* problem = nullptr;
  if (sandbox_init(profile.c_str(), 0, &problem) != 0)
    fail("cannot enter a sandbox: {}", problem == nullptr ? "" : problem);
}

}  // namespace cordon
