// The calls on files and sockets that only macOS has, by way of Linux's.

#include <darwin.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <climits>
#include <cstdarg>
#include <cstdio>

#include "mac/requests.hpp"
#include "os/hostile.hpp"

namespace {

using namespace cordon;

int failing(int cause) {
  errno = cause;
  return -1;
}

}  // namespace

extern "C" {

int darwin_open(const char* path, int flags, unsigned mode) {
  if ((flags & O_NOFOLLOW_ANY) != 0 && (flags & O_NOFOLLOW) != 0) return failing(EINVAL);
  open_how how{};
  how.flags = static_cast<unsigned>(flags & ~O_NOFOLLOW_ANY & ~((flags & O_PATH) != 0 ? O_NONBLOCK : 0));
  how.mode = mode;
  how.resolve = (flags & O_NOFOLLOW_ANY) != 0 ? RESOLVE_NO_SYMLINKS : 0;
  return static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how));
}

int darwin_fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  char* const argument = va_arg(rest, char*);
  va_end(rest);
  if (command != F_GETPATH) return fcntl(file, command, argument);
  argument[link_target(AT_FDCWD, fmt::format("/proc/self/fd/{}", file)).copy(argument, PATH_MAX - 1)] = '\0';
  return 0;
}

size_t darwin_confstr(int /*name*/, char* buffer, size_t size) {
  return fmt::format("{}{}/", test::kStandInDirectory, test::kUserTemp).copy(buffer, size - 1) + 1;
}

// Linux has the same two flags, though only root can set them.
int darwin_fstatat(int directory, const char* name, struct stat* info, int flags) {
  struct statx more {};
  if (fstatat(directory, name, info, flags) != 0 || statx(directory, name, flags, STATX_BTIME, &more) != 0) return -1;
  info->st_atim = {more.stx_btime.tv_sec, more.stx_btime.tv_nsec};
  info->st_gid = ((more.stx_attributes & STATX_ATTR_IMMUTABLE) != 0 ? UF_IMMUTABLE : 0) |
                 ((more.stx_attributes & STATX_ATTR_APPEND) != 0 ? UF_APPEND : 0);
  return 0;
}

// Linux has no ACL that could shut out the owner.
int setattrlistat(int directory, const char* name, void* which, void* buffer, size_t /*size*/, uint32_t /*options*/) {
  if (static_cast<attrlist*>(which)->commonattr != ATTR_CMN_FLAGS) return failing(ENOTSUP);
  const Fd file(openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const uint32_t wanted = *static_cast<uint32_t*>(buffer);
  int flags = 0;
  if (ioctl(file.get(), FS_IOC_GETFLAGS, &flags) != 0) return -1;
  if ((wanted & UF_IMMUTABLE) == 0) flags &= ~FS_IMMUTABLE_FL;
  if ((wanted & UF_APPEND) == 0) flags &= ~FS_APPEND_FL;
  return ioctl(file.get(), FS_IOC_SETFLAGS, &flags);
}

int pthread_fchdir_np(int directory) {
  thread_local Fd before;
  if (directory < 0) return fchdir(std::exchange(before, {}).get());
  before = Fd(open(".", O_PATH | O_CLOEXEC));
  return unshare(CLONE_FS) == 0 || errno == ENOSYS ? fchdir(directory) : -1;
}

int renameatx_np(int from, const char* name, int to, const char* new_name, unsigned flags) {
  return renameat2(from, name, to, new_name, flags == RENAME_SWAP ? RENAME_EXCHANGE : RENAME_NOREPLACE);
}

// Cordon passes only absolute names.
int fclonefileat(int source, int /*directory*/, const char* name, uint32_t /*flags*/) {
  const int cause = test::ask_kernel(
      test::Clone{test::sandbox_of(0), link_target(AT_FDCWD, fmt::format("/proc/self/fd/{}", source)), name});
  return cause == 0 ? 0 : failing(cause);
}

int fsync_volume_np(int file, int /*flags*/) { return syncfs(file); }

uint64_t clock_gettime_nsec_np(clockid_t /*clock*/) {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

int getpeereid(int socket, uid_t* user, gid_t* group) {
  ucred peer{};
  socklen_t size = sizeof peer;
  const int result = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  *user = peer.uid;
  *group = peer.gid;
  return result;
}

// The process's id is the first member of Linux's answer.
int darwin_getsockopt(int socket, int /*level*/, int /*name*/, void* value, socklen_t* size) {
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, value, size);
}
}
