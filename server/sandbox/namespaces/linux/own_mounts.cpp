#include "sandbox/namespaces/linux/own_mounts.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "sandbox/namespaces/linux/mounts.hpp"

// No mount can take a name away. But the kernel answers ENOENT for a setting in /proc/sys that has ceased to exist,
// even where that is mounted. So an absence is a setting of an interface in a scratch network, which is then renamed.

namespace cordon {
namespace {

bool is_on_read_only_mount(const Fd& file) {
  struct statfs info {};
  return fstatfs(file.get(), &info) == 0 && (info.f_flags & ST_RDONLY) != 0;
}

Fd open_entry(const Fd& directory, const std::string& name) {
  return Fd(openat(directory.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

void attach_one(const OwnMount& mount, const Fd& source) {
  // Everything goes by this descriptor, so that no symlink can lead to another place's mounts.
  const Fd parent = open_without_links(parent_of(mount.path), O_PATH | O_DIRECTORY);
  const std::string name = name_of(mount.path);
  if (!parent || fchdir(parent.get()) != 0) return;
  if (is_own_mount(open_entry(parent, name)))
    check(umount2(name.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW), "cannot uncover {}", escape_controls(mount.path));
  const Fd real = open_entry(parent, name);
  if (!real || !source) return;
  if (!is_on_read_only_mount(real)) attach(read_only_copy(real), real, mount.path);
  std::vector<std::pair<std::string, Fd>> unchanged;
  for (const auto& path : mount.unchanged) {
    if (const Fd file = open_without_links(path, O_PATH)) unchanged.emplace_back(path, read_only_copy(file));
  }
  attach(source, open_entry(parent, name), mount.path);
  for (const auto& [path, copy] : unchanged) {
    if (const Fd file = open_without_links(path, O_PATH)) attach(copy, file, path);
  }
}

}  // namespace

bool is_own_mount(const Fd& top) {
  struct statfs system {};
  if (!top || fstatfs(top.get(), &system) != 0) return false;
  struct statx info {};
  return system.f_type == PROC_SUPER_MAGIC ||
         ((system.f_flags & ST_RDONLY) == 0 && statx(top.get(), "", AT_EMPTY_PATH, 0, &info) == 0 &&
          (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0);
}

OwnMounts::OwnMounts(const std::vector<OwnMount>& mounts) : mounts_(mounts) {
  for (const OwnMount& mount : mounts) {
    Fd& source = sources_.emplace_back();
    if (mount.shows == OwnMount::Shows::Nothing) source = take_absence(S_ISDIR(examine(mount.path).st_mode));
    if (mount.shows != OwnMount::Shows::Own) continue;
    if (const Fd own = open_without_links(mount.source, O_PATH | O_NOFOLLOW))
      restrict_tree(source = copy_tree(own), false);
  }
}

Fd OwnMounts::take_absence(bool directory) {
  if (!scratch_network_) {
    const Fd own(check(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "cannot open the session's network"));
    check(unshare(CLONE_NEWNET), "cannot create a network namespace");
    scratch_network_ = Fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    settings_directory_ = Fd(open("/proc/sys/net/ipv4/conf/lo", O_PATH | O_CLOEXEC));
    settings_file_ = open_entry(settings_directory_, "forwarding");
    // The session's sockets are made by this process.
    if (setns(own.get(), CLONE_NEWNET) != 0) _exit(1);
  }
  return read_only_copy(directory ? settings_directory_ : settings_file_);
}

void OwnMounts::attach_all() {
  for (size_t i = 0; i < mounts_.size(); ++i) {
    try {
      attach_one(mounts_[i], sources_[i]);
    } catch (const Error& error) {
      // The user has just removed or replaced the real file, which the supervisor will hear of.
      if (error.code != ENOENT) throw;
    }
  }
  if (!scratch_network_) return;
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  std::string_view("gone").copy(request.ifr_newname, IFNAMSIZ - 1);
  check(ioctl(scratch_network_.get(), SIOCSIFNAME, &request), "cannot make a protected name absent");
}

}  // namespace cordon
