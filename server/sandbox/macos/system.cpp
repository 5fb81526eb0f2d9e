#include "sandbox/system.hpp"

#include <cstdint>

#include "os/error.hpp"
#include "sandbox/seatbelt/macos/backend.hpp"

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

int landlock_abi() { return kAbiUnixSockets; }

bool can_listen() { return true; }

// In version 1 of the language, `deny default` leaves some operations open, so those that matter here are named.
void confine_to_descriptors() {
  char* problem = nullptr;
  if (sandbox_init("(version 1) (deny default) (deny file-link file-clone process-info*)", 0, &problem) != 0)
    fail("cannot enter a sandbox: {}", problem == nullptr ? "" : problem);
}

}  // namespace cordon
