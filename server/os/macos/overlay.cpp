#include "os/overlay.hpp"

#include <sys/xattr.h>

#include <cerrno>

// No kernel reads a layer here. Only root can make a device, so a whiteout is a FIFO that nobody may open.

namespace cordon {

bool is_whiteout(const struct stat& info) { return S_ISFIFO(info.st_mode) && (info.st_mode & 0777) == 0; }

bool make_whiteout(int directory, const std::string& name) { return mkfifoat(directory, name.c_str(), 0) == 0; }

bool is_opaque(int directory) { return fgetxattr(directory, kOpaqueAttribute, nullptr, 0, 0, 0) == 1; }

bool make_opaque(int directory) { return fsetxattr(directory, kOpaqueAttribute, "y", 1, 0, 0) == 0; }

bool make_transparent(int directory) { return fremovexattr(directory, kOpaqueAttribute, 0) == 0 || errno == ENOATTR; }

}  // namespace cordon
