#include <algorithm>
#include <array>

#include "os/error.hpp"
#include "sandbox/namespaces/linux/backend.hpp"

namespace cordon {

std::string native_backend() { return "linux"; }

std::unique_ptr<Backend> start_backend(const std::string& required, const std::string& temp,
                                       const std::string& identity) {
  try {
    if (required != "landlock") return start_namespace_backend(temp);
    return start_landlock_backend(identity, "this session started without them");
  } catch (const Error& error) {
    // A shortage of memory or descriptors is no reason to settle for less, nor is a limit that arrives mid-session.
    constexpr std::array kForbidden{EPERM, EACCES, ENOSPC, EUSERS, EINVAL, ENOSYS};
    if (!required.empty() || std::count(kForbidden.begin(), kForbidden.end(), error.code) == 0) throw;
    return start_landlock_backend(identity,
                                  error.code == ENOSPC ? "user.max_user_namespaces forbids them" : error.what());
  }
}

}  // namespace cordon
