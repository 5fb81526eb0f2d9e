#include "os/overlay.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <cstdio>

#include "os/fd.hpp"
#include "os/hostile.hpp"

namespace cordon {
namespace {

constexpr const char* kOpaque = "user.overlay.opaque";

}  // namespace

bool make_whiteout(int directory, const std::string& name) { return mknodat(directory, name.c_str(), S_IFCHR, 0) == 0; }

bool is_opaque(int directory) {
  char value = 0;
  return fgetxattr(directory, kOpaque, &value, 1) == 1 && value == 'y';
}

bool make_opaque(int directory) { return fsetxattr(directory, kOpaque, "y", 1, 0) == 0; }

bool make_transparent(int directory) { return fremovexattr(directory, kOpaque) == 0 || errno == ENODATA; }

bool open_up_whiteout(int directory, const std::string& name, unsigned mode) {
  remove_tree(directory, kDraftName);
  if (mkdirat(directory, kDraftName, mode) != 0) return false;
  const Fd draft(openat(directory, kDraftName, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return make_opaque(draft.get()) && renameat2(directory, kDraftName, directory, name.c_str(), RENAME_EXCHANGE) == 0 &&
         unlinkat(directory, kDraftName, 0) == 0;
}

}  // namespace cordon
