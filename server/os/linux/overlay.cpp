#include "os/overlay.hpp"

#include <sys/xattr.h>

#include <cerrno>

namespace cordon {

bool is_whiteout(const struct stat& info) { return S_ISCHR(info.st_mode) && info.st_rdev == 0; }

bool make_whiteout(int directory, const std::string& name) { return mknodat(directory, name.c_str(), S_IFCHR, 0) == 0; }

bool is_opaque(int directory) {
  char value = 0;
  return fgetxattr(directory, kOpaqueAttribute, &value, 1) == 1 && value == 'y';
}

bool make_opaque(int directory) { return fsetxattr(directory, kOpaqueAttribute, "y", 1, 0) == 0; }

bool make_transparent(int directory) { return fremovexattr(directory, kOpaqueAttribute) == 0 || errno == ENODATA; }

}  // namespace cordon
