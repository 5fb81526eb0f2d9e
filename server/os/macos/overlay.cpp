#include "os/overlay.hpp"

#include <cerrno>

// macOS has no overlays, so a layer there holds no deletion.

namespace cordon {
namespace {

bool unsupported() {
  errno = ENOTSUP;
  return false;
}

}  // namespace

bool make_whiteout(int /*directory*/, const std::string& /*name*/) { return unsupported(); }
bool is_opaque(int /*directory*/) { return false; }
bool make_opaque(int /*directory*/) { return unsupported(); }
bool make_transparent(int /*directory*/) { return unsupported(); }
bool open_up_whiteout(int /*directory*/, const std::string& /*name*/, unsigned /*mode*/) { return unsupported(); }

}  // namespace cordon
