#include "os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

FileType type_at(int directory, const char* name) {
  struct stat info {};
  return fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) == 0 ? type_of_mode(info.st_mode) : FileType::Missing;
}

/// Makes the user's own directories down to one of them searchable and readable, for as long as it lives.
class LentAccess {
 public:
  explicit LentAccess(const std::string& directory) {
    constexpr mode_t kNeeded = S_IRUSR | S_IXUSR;
    constexpr int64_t kRecentMs = 100;
    Fd at(open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const auto& name : components(directory)) {
      struct stat info {};
      const auto look = [&] { return fstatat(at.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0; };
      if (!(look() || (errno == EACCES && unlock_file(at.get(), name) && look())) || !S_ISDIR(info.st_mode)) return;
      const bool own = info.st_uid == geteuid();
      const auto mode = static_cast<mode_t>(info.st_mode & 07777);
      const auto lend = [&] { return fchmodat(at.get(), name.c_str(), mode | kNeeded, AT_SYMLINK_NOFOLLOW) == 0; };
      const bool lent = own && (mode & kNeeded) != kNeeded && (lend() || (unlock_file(at.get(), name) && lend()));
      if (own && faccessat(at.get(), name.c_str(), R_OK | X_OK, 0) != 0 && errno == EACCES) unlock_file(at.get(), name);
      const bool changing = own && change_time_ns(info) / 1'000'000 > now_ms() - kRecentMs;
      contested_ = contested_ || changing;
      at = open_for_search(at.get(), name);
      if (lent) lent_.emplace_back(Fd(openat(at.get(), ".", O_RDONLY | O_CLOEXEC)), mode);
      if (!own && faccessat(at.get(), ".", X_OK, 0) != 0) contested_ = false;
      unlistable_ = at && !changing && !lent && faccessat(at.get(), ".", R_OK, 0) != 0;
    }
  }
  ~LentAccess() {
    const int saved = errno;
    for (const auto& [directory, mode] : lent_) fchmod(directory.get(), mode);
    errno = saved;
  }
  LentAccess(const LentAccess&) = delete;
  LentAccess& operator=(const LentAccess&) = delete;

  /// Whether a refusal could come from a mode that changed just now.
  bool contested() const { return contested_; }
  /// Whether the directory itself refuses a listing, by a mode that is beyond the agent.
  bool unlistable() const { return unlistable_; }

 private:
  std::vector<std::pair<Fd, mode_t>> lent_;
  bool contested_ = false;
  bool unlistable_ = false;
};

FileType type_of(int directory, const dirent& entry) {
  if (entry.d_type == DT_LNK) return FileType::Symlink;
  if (entry.d_type == DT_REG) return FileType::File;
  return entry.d_type == DT_DIR ? FileType::Directory : type_at(directory, entry.d_name);
}

Fd open_for_writing(const std::string& path, int flags, unsigned mode) {
  return Fd(check(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, mode), "cannot write {}", path));
}

}  // namespace

bool with_owner_access(const std::string& directory, const std::function<bool()>& attempt) {
  if (attempt()) return true;
  for (int round = 0; errno == EACCES; ++round) {
    if (round > 0) usleep(1000);
    const LentAccess access(directory);
    if (attempt()) return true;
    const int cause = errno;
    const bool contested = access.contested() || LentAccess(directory).contested();
    errno = cause;
    if (!contested) break;
    if (round < 200) continue;
    // Ordinary work keeps the directories above changing too.
    if (access.unlistable()) break;
    fail("something keeps changing the modes of the directories above {}", escape_controls(directory));
  }
  return false;
}

bool unlock_file(int directory, const std::string& name) {
  const bool had_flags = clear_locking_flags(directory, name);
  return clear_access_list(directory, name) || had_flags;
}

bool despite_locks(int directory, const std::string& name, const std::function<bool()>& attempt) {
  if (attempt()) return true;
  // Flags come first, because they also lock the ACL. The directory may be the user's, so it comes after the name.
  for (const auto clear : {clear_locking_flags, clear_access_list}) {
    for (const std::string& each : {name, std::string(".")}) {
      const int cause = errno;
      if (cause != EPERM && cause != EACCES) return false;
      const bool cleared = clear(directory, each);
      errno = cause;
      if (cleared && attempt()) return true;
    }
  }
  return false;
}

FileType type_of_mode(unsigned mode) {
  if (mode == 0) return FileType::Missing;
  if (S_ISREG(mode)) return FileType::File;
  if (S_ISDIR(mode)) return FileType::Directory;
  return S_ISLNK(mode) ? FileType::Symlink : FileType::Other;
}

FileType file_type(const std::string& path) {
  FileType type = type_at(AT_FDCWD, path.c_str());
  if (type == FileType::Missing && errno == EACCES && path.starts_with('/')) {
    with_owner_access(parent_of(path), [&] { return (type = type_at(AT_FDCWD, path.c_str())) != FileType::Missing; });
  }
  return type;
}

bool exists(const std::string& path) { return file_type(path) != FileType::Missing; }

std::string file_stamp(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return "";
  return fmt::format("{}:{}:{}", info.st_ino, info.st_size, change_time_ns(info));
}

bool stamps_hold(const Variables& stamps) {
  return std::all_of(stamps.begin(), stamps.end(),
                     [](const auto& each) { return file_stamp(each.first) == each.second; });
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  struct stat info {};
  if (!file || fstat(file.get(), &info) != 0) fail_errno("cannot read {}", path);
  if (!S_ISREG(info.st_mode)) reject("{} is not a regular file", path);
  std::string content = read_all(file.get(), limit);
  if (content.size() > limit) reject("{} is larger than the limit of {} KiB", path, limit >> 10);
  return content;
}

void replace_file(const std::string& path, std::string_view content, unsigned mode) {
  const std::string draft = fmt::format("{}.{}.new", path, getpid());
  const Fd file = open_for_writing(draft, O_TRUNC | O_NOFOLLOW, mode);
  if (write_all(file.get(), content) && rename(draft.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  fail_errno("cannot write {}", path);
}

void append_file(const std::string& path, std::string_view content) {
  const Fd file = open_for_writing(path, O_APPEND, 0600);
  check(retry([&] { return flock(file.get(), LOCK_EX); }), "cannot lock {}", path);
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (write_all(file.get(), content)) return;
  const int cause = errno;
  check(ftruncate(file.get(), size), "cannot write {}", path);
  errno = cause;
  fail_errno("cannot write {}", path);
}

void make_directories(const std::string& path, unsigned mode) {
  const auto make = [&] { return mkdir(path.c_str(), static_cast<mode_t>(mode)) == 0 || errno == EEXIST; };
  if (make()) return;
  if (errno == ENOENT && path != "/") {
    make_directories(parent_of(path), mode);
    if (make()) return;
  }
  fail_errno("cannot create {}", path);
}

std::string make_unique_directory(const std::string& prefix) {
  std::string path = prefix + "XXXXXX";
  if (mkdtemp(path.data()) == nullptr) fail_errno("cannot create a directory in {}", parent_of(prefix));
  return resolve(path).path;
}

Fd lock_file(const std::string& path, Lock kind) {
  Fd file = open_for_writing(path, 0, 0600);
  const int operation = LOCK_EX | (kind == Lock::IfFree ? LOCK_NB : 0);
  if (retry([&] { return flock(file.get(), operation); }) == 0) return file;
  if (errno != EWOULDBLOCK) fail_errno("cannot lock {}", path);
  return {};
}

std::string current_directory() {
  std::array<char, PATH_MAX> path;
  if (getcwd(path.data(), path.size()) == nullptr) fail_errno("cannot tell the current directory");
  return path.data();
}

std::vector<DirectoryEntry> list_directory(int directory) {
  std::vector<DirectoryEntry> entries;
  // Opening it anew would need a permission that may be gone by now.
  Fd own(fcntl(directory, F_DUPFD_CLOEXEC, 0));
  DIR* stream = own ? fdopendir(own.get()) : nullptr;
  if (stream == nullptr) return entries;
  const int fd = own.release();
  rewinddir(stream);
  while (const dirent* entry = readdir(stream)) {
    if (!is_one_of(entry->d_name, {".", ".."})) entries.push_back({entry->d_name, type_of(fd, *entry)});
  }
  closedir(stream);
  return entries;
}

Strings list_names(const std::string& path) {
  Strings names;
  const Fd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return names;
  for (auto& entry : list_directory(directory.get())) names.push_back(std::move(entry.name));
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace cordon
