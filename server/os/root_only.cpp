#include "os/root_only.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

/// Kubernetes mounts a ConfigMap read-only, as a directory whose mode lets everybody write.
bool is_on_read_only_mount(const std::string& path) {
  struct statvfs mount {};
  return statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

}  // namespace

std::string why_not_roots_alone(const std::string& path) {
  const Resolved resolved = resolve(path);
  Strings names{resolved.path};
  names.insert(names.end(), resolved.visited.begin(), resolved.visited.end());
  for (const auto& name : names) {
    struct stat info {};
    check(lstat(name.c_str(), &info), "cannot read {}", escape_controls(name));
    if (info.st_uid != 0) return escape_controls(name) + " does not belong to root";
    // In a sticky directory above it, only root can replace root's names.
    if (S_ISLNK(info.st_mode) || (name != resolved.path && S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX) != 0))
      continue;
    // An access control list may let the user write, whatever the mode says.
    if (((info.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !is_on_read_only_mount(name)) ||
        (geteuid() != 0 && access(name.c_str(), W_OK) == 0))
      return "others than root can write " + escape_controls(name);
  }
  return "";
}

}  // namespace cordon
