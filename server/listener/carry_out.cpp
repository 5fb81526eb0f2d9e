#include "listener/carry_out.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "os/hostile.hpp"

namespace cordon {
namespace {

Fd open_only_regular(const EntryAt& at, int flags, mode_t mode) {
  constexpr int kPassedOn = O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_SYNC | O_DSYNC;
  Fd file(openat(at.directory, at.name.c_str(), (flags & kPassedOn) | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                 mode));
  struct stat info {};
  if (!file || fstat(file.get(), &info) != 0) return {};
  errno = S_ISDIR(info.st_mode) ? EISDIR : ENXIO;
  if (!S_ISREG(info.st_mode)) return {};
  fcntl(file.get(), F_SETFL, flags & (O_APPEND | O_NONBLOCK));
  return file;
}

int change_name(const WriteCall& call, const EntryAt& target, const EntryAt& source, mode_t mode) {
  const char* name = target.name.c_str();
  switch (call.kind) {
    case WriteKind::MakeDirectory:
      return mkdirat(target.directory, name, mode) == 0 ? fchmodat(target.directory, name, mode, AT_SYMLINK_NOFOLLOW)
                                                        : -1;
    case WriteKind::Symlink:
      return symlinkat(call.source.c_str(), target.directory, name);
    case WriteKind::Link:
      return linkat(source.directory, source.name.c_str(), target.directory, name, 0);
    case WriteKind::Rename:
      return renameat(source.directory, source.name.c_str(), target.directory, name);
    case WriteKind::Remove:
      return unlinkat(target.directory, name, 0);
    case WriteKind::RemoveDirectory:
      return unlinkat(target.directory, name, AT_REMOVEDIR);
    case WriteKind::ChangeMode:
      return fchmodat(target.directory, name, mode, AT_SYMLINK_NOFOLLOW);
    case WriteKind::SetTimes:
      return utimensat(target.directory, name, call.times.data(), AT_SYMLINK_NOFOLLOW);
    case WriteKind::Truncate: {
      const Fd file = open_only_regular(target, O_WRONLY, 0);
      return file ? ftruncate(file.get(), call.length) : -1;
    }
    default:
      errno = EPERM;
      return -1;
  }
}

}  // namespace

WriteResult carry_out(const WriteCall& call, const EntryAt& target, const EntryAt& source) {
  const auto mode = static_cast<mode_t>(call.mode & 0777);
  if (call.kind != WriteKind::Open)
    return {WriteResult::By::Supervisor, change_name(call, target, source, mode) == 0 ? 0 : errno};
  const bool is_new = call.creates() && examine(target.directory, target.name).st_mode == 0;
  Fd file = open_only_regular(target, call.flags, mode);
  if (!file) return {WriteResult::By::Supervisor, errno};
  if (is_new) fchmod(file.get(), mode);
  return {WriteResult::By::Supervisor, 0, share(std::move(file))};
}

}  // namespace cordon
