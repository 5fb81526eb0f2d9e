#include "os/platform.hpp"

#include <fcntl.h>
#include <sys/acl.h>
#include <sys/attr.h>
#include <sys/clonefile.h>
#include <sys/kauth.h>

#include <array>
#include <climits>
#include <cstdio>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

// In libSystem, but in no public header. It sets the working directory of the calling thread alone, and -1 undoes that.
extern "C" int pthread_fchdir_np(int directory);

namespace cordon {
namespace {

/// Unlike chflags() and the ACL library, this needs no open file and follows no symlink.
template <typename Value>
bool set_attribute(int directory, const std::string& name, attrgroup_t attribute, Value& value) {
  attrlist which{};
  which.bitmapcount = ATTR_BIT_MAP_COUNT;
  which.commonattr = attribute;
  return setattrlistat(directory, name.c_str(), &which, &value, sizeof value, FSOPT_NOFOLLOW) == 0;
}

}  // namespace

Fd open_without_links(const std::string& path, int flags, unsigned mode) {
  // The kernel rejects O_NOFOLLOW beside O_NOFOLLOW_ANY.
  return Fd(open(path.c_str(), (flags & ~O_NOFOLLOW) | O_NOFOLLOW_ANY | O_CLOEXEC, mode));
}

Fd open_for_search(int parent, const std::string& name) {
  return Fd(openat(parent, name.c_str(), O_SEARCH | O_NOFOLLOW | O_CLOEXEC));
}

int with_short_name(const std::string& path, const std::function<int(const std::string&)>& use) {
  const Fd directory(open(parent_of(path).c_str(), O_SEARCH | O_CLOEXEC));
  if (!directory || pthread_fchdir_np(directory.get()) != 0) return -1;
  const int result = use(name_of(path));
  const int cause = errno;
  check(pthread_fchdir_np(-1), "cannot return to the working directory");
  errno = cause;
  return result;
}

std::string browser_opener() { return "open"; }

std::vector<MountTable> mount_tables() { return {}; }

uint64_t mount_changes() { return 0; }

std::string own_program() { return process_program(getpid()); }

std::optional<Pipe> make_splice_pipe(size_t /*capacity*/) { return std::nullopt; }

ssize_t splice_bytes(int /*from*/, int /*to*/, size_t /*most*/) {
  errno = ENOTSUP;
  return -1;
}

// The kernel's own name for a file settles letter case, Unicode normalisation and the data volume's firmlinks.
std::string spelling_on_disk(const std::string& path) {
  if (path == "/") return path;
  const FileType type = file_type(path);
  if (type == FileType::File || type == FileType::Directory) {
    const Fd file = open_without_links(path, O_EVTONLY | O_NONBLOCK);
    std::array<char, PATH_MAX> name{};
    // A file with hard links may be reported under another of its names.
    if (file && fcntl(file.get(), F_GETPATH, name.data()) == 0 &&
        (type == FileType::Directory || lower(name_of(name.data())) == lower(name_of(path)))) {
      if (type == FileType::Directory) return name.data();
      return join_path(spelling_on_disk(parent_of(path)), name_of(name.data()));
    }
  }
  return join_path(spelling_on_disk(parent_of(path)), name_of(path));
}

int64_t change_time_ns(const struct stat& info) {
  return info.st_ctimespec.tv_sec * 1'000'000'000 + info.st_ctimespec.tv_nsec;
}

std::array<timespec, 2> times_of(const struct stat& info) { return {info.st_atimespec, info.st_mtimespec}; }

int64_t file_clock_ns() { return now_ns(); }

int64_t boot_time_ns() { return now_ns() - static_cast<int64_t>(clock_gettime_nsec_np(CLOCK_MONOTONIC)); }

int64_t birth_time_ns(int directory, const std::string& name) {
  struct stat info {};
  if (fstatat(directory, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) return 0;
  return info.st_birthtimespec.tv_sec * 1'000'000'000 + info.st_birthtimespec.tv_nsec;
}

bool is_open_for_writing(int /*file*/) { return false; }

int rename_at(int from, const std::string& name, int to, const std::string& new_name, RenameMode mode) {
  return renameatx_np(from, name.c_str(), to, new_name.c_str(),
                      mode == RenameMode::Exchange ? RENAME_SWAP : RENAME_EXCL);
}

bool clone_file(int source, const std::string& path) { return fclonefileat(source, AT_FDCWD, path.c_str(), 0) == 0; }

int sync_file_system(int file) { return fsync_volume_np(file, SYNC_VOLUME_FULLSYNC | SYNC_VOLUME_WAIT); }

int make_dead_socket(int /*directory*/, const std::string& /*name*/) {
  errno = EPERM;
  return -1;
}

bool clear_locking_flags(int directory, const std::string& name) {
  // An ACL can forbid even a look at the flags.
  struct stat info {};
  const bool seen = fstatat(directory, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0;
  uint32_t flags = seen ? info.st_flags & ~static_cast<uint32_t>(UF_IMMUTABLE | UF_APPEND) : 0;
  return (!seen || flags != info.st_flags) && set_attribute(directory, name, ATTR_CMN_FLAGS, flags);
}

bool clear_access_list(int directory, const std::string& name) {
  // This is a reference to the header of a kauth_filesec, and that header.
  struct {
    attrreference_t reference{sizeof(attrreference_t), 44};
    uint32_t magic = KAUTH_FILESEC_MAGIC;
    std::array<char, 32> owner_and_group{};
    uint32_t entries = KAUTH_FILESEC_NOACL;
    uint32_t flags = 0;
  } none;
  static_assert(sizeof none == sizeof(attrreference_t) + 44);
  return set_attribute(directory, name, ATTR_CMN_EXTENDED_SECURITY, none);
}

Strings user_temp_directories() {
  std::array<char, PATH_MAX> path{};
  if (confstr(_CS_DARWIN_USER_TEMP_DIR, path.data(), path.size()) == 0) return {};
  return {resolve(path.data()).path};
}

pid_t start_child(const std::function<void()>& work) {
  const pid_t child = check(fork(), "cannot start the command");
  if (child != 0) return child;
  work();
  _exit(kExitNotConfined);
}

// Here the scheduler is left to decide.
void ask_for_prompt_wakeups() {}

}  // namespace cordon
