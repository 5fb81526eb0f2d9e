#include "listener/linux/caller.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>
#include <climits>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

Fd open_below(const Fd& base, const std::string& path, uint64_t resolve, uint64_t flags = O_PATH) {
  const open_how how{flags | O_DIRECTORY | O_CLOEXEC, 0, resolve};
  return Fd(syscall(SYS_openat2, base.get(), path.c_str(), &how, sizeof how));
}

iovec remote_range(uint64_t address, size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

Caller::Caller(SharedFd notifications)
    : notifications_(std::move(notifications)), descriptors_(open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

bool Caller::receive() {
  pollfd waiting{notifications_->get(), POLLIN, 0};
  poll(&waiting, 1, 1000);
  over_ = (waiting.revents & ~POLLIN) != 0;
  request_ = {};
  if (waiting.revents != POLLIN || ioctl(waiting.fd, SECCOMP_IOCTL_NOTIF_RECV, &request_) != 0) return false;
  if (!root_) {
    Fd root = open_own("root", O_PATH | O_DIRECTORY);
    if (still_waits()) root_ = std::move(root);
  }
  return true;
}

bool Caller::still_waits() const {
  return ioctl(notifications_->get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &request_.id) == 0;
}

bool Caller::read(uint64_t address, void* into, size_t size) const {
  const iovec local{into, size};
  const iovec remote = remote_range(address, size);
  return process_vm_readv(thread().id, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

bool Caller::write(uint64_t address, std::string_view bytes) const {
  const iovec local{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec remote = remote_range(address, bytes.size());
  return still_waits() &&
         process_vm_writev(thread().id, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes.size());
}

std::optional<std::string> Caller::text_at(uint64_t address) const {
  // No piece crosses the end of a page, after which the memory may end.
  constexpr size_t kPage = 4096;
  std::array<char, 256> piece;
  for (std::string text; text.size() < PATH_MAX;) {
    const size_t size = std::min(piece.size(), kPage - (address + text.size()) % kPage);
    if (!read(address + text.size(), piece.data(), size)) break;
    const size_t length = strnlen(piece.data(), size);
    text.append(piece.data(), length);
    if (length < size) return text;
  }
  return std::nullopt;
}

SharedFd Caller::process() {
  if (std::exchange(known_, thread().id) != known_ || !process_) {
    process_ = share(Fd(open(fmt::format("/proc/{}", known_).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)));
    name_.reset();
  }
  return process_;
}

Fd Caller::open_own(const std::string& name, int flags) {
  Fd file(openat(process()->get(), name.c_str(), flags | O_CLOEXEC));
  // The id may have passed to another thread, which the next look finds.
  if (!file) process_.reset();
  return file;
}

std::string Caller::status_of(const std::string& file, std::string_view key) {
  const Fd opened = open_own(file, O_RDONLY);
  for (const auto& line : split(opened ? read_all(opened.get()) : "", '\n')) {
    if (line.starts_with(key)) return std::string(trim(line.substr(key.size())));
  }
  return "";
}

mode_t Caller::umask() { return static_cast<mode_t>(std::strtoul(status_of("status", "Umask:").c_str(), nullptr, 8)); }

bool Caller::is_git() {
  process();
  if (!name_) name_ = open_own("comm", O_RDONLY);
  std::array<char, 16> name{};
  return pread(name_.get(), name.data(), name.size() - 1, 0) > 0 && std::string_view(name.data()) == "git\n";
}

std::string Caller::path_of(int descriptor) { return link_target(process()->get(), fmt::format("fd/{}", descriptor)); }

Fd Caller::borrow(int descriptor) {
  const Fd whole(syscall(SYS_pidfd_open, parse_number(status_of("status", "Tgid:")).value_or(0), 0));
  return still_waits() ? Fd(syscall(SYS_pidfd_getfd, whole.get(), descriptor, 0)) : Fd();
}

/// Taken from the descriptor and not from the caller, who could change its own in between.
std::string Caller::path_behind(const Fd& file) const {
  return link_target(descriptors_.get(), std::to_string(file.get()));
}

/// Leaves the directory's own path in `spot.path`.
void Caller::open_directory_of(Spot& spot, int directory, const std::string& path) {
  std::string whole = path;
  if (!path.starts_with('/')) {
    Fd start = open_own(directory == AT_FDCWD ? "cwd" : fmt::format("fd/{}", directory), O_PATH | O_DIRECTORY);
    spot.start = path_behind(start);
    if (!spot.start.starts_with('/')) return;
    whole = join_path(spot.start, path);
    spot.directory = path.empty() ? std::move(start) : open_below(start, path, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
  }
  if (!spot.directory) spot.directory = open_below(root_, whole, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
  spot.no_directory = !spot.directory && errno == ENOENT;
  if (spot.directory || spot.no_directory) {
    spot.path = normalize(whole);
    return;
  }
  // Here a failure says nothing, because /proc/self is another process for the listener.
  spot.directory = open_below(root_, whole, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
  spot.path = path_behind(spot.directory);
}

Spot Caller::locate(int directory, std::string path, LastLink last) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks && !path.empty(); ++links) {
    Spot spot;
    const size_t name_at = path.rfind('/') + 1;
    spot.name = path.substr(name_at);
    const bool nameless = is_one_of(spot.name, {"", ".", ".."});
    open_directory_of(spot, directory, nameless ? path : path.substr(0, name_at));
    if (!spot.directory) return spot;
    if (!spot.path.starts_with('/') || within(spot.path, "/proc")) break;
    if (nameless && spot.path == "/") return {.is_root = true};
    if (nameless) {
      path = spot.path;
      continue;
    }
    struct statx info {};
    if (statx(spot.directory.get(), spot.name.c_str(), AT_SYMLINK_NOFOLLOW,
              STATX_MODE | STATX_INO | STATX_CTIME | STATX_NLINK, &info) != 0) {
      if (errno != ENOENT) break;
      info = {};
    }
    if (S_ISLNK(info.stx_mode) && last == LastLink::Followed) {
      const std::string target = link_target(spot.directory.get(), spot.name);
      path = target.starts_with('/') ? target : join_path(spot.path, target);
      continue;
    }
    spot.path = join_path(spot.path, spot.name);
    spot.mode = info.stx_mode;
    spot.inode = info.stx_ino;
    spot.changed_ns = info.stx_ctime.tv_sec * 1'000'000'000 + info.stx_ctime.tv_nsec;
    spot.links = info.stx_nlink;
    spot.mount_root = (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    return spot;
  }
  return {};
}

void Caller::reopen_directory(int descriptor, const std::string& path) {
  const std::string about = fmt::format("fdinfo/{}", descriptor);
  const Fd fresh = open_below(root_, path, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS, O_RDONLY);
  if (!fresh || status_of(about, "pos:") != "0") return;
  const auto flags = static_cast<uint32_t>(std::strtoul(status_of(about, "flags:").c_str(), nullptr, 8));
  const seccomp_notif_addfd swap{request_.id, SECCOMP_ADDFD_FLAG_SETFD, static_cast<uint32_t>(fresh.get()),
                                 static_cast<uint32_t>(descriptor), flags & O_CLOEXEC};
  ioctl(notifications_->get(), SECCOMP_IOCTL_NOTIF_ADDFD, &swap);
}

void Caller::answer(const WriteResult& result, bool close_on_exec) const {
  if (result.by == WriteResult::By::Kernel) {
    seccomp_notif_resp response{request_.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(notifications_->get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
    return;
  }
  if (!result.file) return answer(-result.error);
  const seccomp_notif_addfd gift{request_.id, 0, static_cast<uint32_t>(result.file->get()), 0,
                                 close_on_exec ? uint32_t{O_CLOEXEC} : 0};
  const int number = retry([&] { return ioctl(notifications_->get(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift); });
  // Closed before the caller goes on: a file that is open for writing cannot be run.
  result.file->reset();
  answer(number < 0 ? -errno : number);
}

void Caller::answer(int64_t value) const {
  seccomp_notif_resp response{request_.id, std::max<int64_t>(value, 0),
                              static_cast<int32_t>(std::min<int64_t>(value, 0)), 0};
  ioctl(notifications_->get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace cordon
