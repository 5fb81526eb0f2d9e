#include "mac/kernel/stopped_thread.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <climits>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon::test {
namespace {

/// The value of a line "NAME:\tVALUE" in a file of /proc.
std::string field_of(const std::string& file, const std::string& name) {
  const Fd opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(4096, '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(read(opened.get(), text.data(), text.size()), 0)));
  for (const auto& line : split(text, '\n')) {
    if (line.starts_with(name + ":\t")) return line.substr(name.size() + 2);
  }
  return "";
}

}  // namespace

pid_t process_of(pid_t thread) {
  return static_cast<pid_t>(parse_number(field_of(fmt::format("/proc/{}/status", thread), "Tgid")).value_or(0));
}

std::string StoppedThread::own(const std::string& name) const { return fmt::format("/proc/{}/{}", request_.pid, name); }

pid_t StoppedThread::process() const { return process_of(static_cast<pid_t>(request_.pid)); }

std::string StoppedThread::program_name() const { return field_of(own("status"), "Name"); }

// Unlike process_vm_readv, this also reads memory that is only writable, as the kernel can.
std::string StoppedThread::bytes_at(uint64_t address, size_t size) const {
  const Fd memory(open(own("mem").c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory) fail_errno("cannot read the caller's memory");
  std::string bytes(size, '\0');
  bytes.resize(
      static_cast<size_t>(std::max<ssize_t>(pread(memory.get(), bytes.data(), size, static_cast<off_t>(address)), 0)));
  return bytes;
}

std::string StoppedThread::text_at(uint64_t address) const {
  const std::string bytes = address == 0 ? "" : bytes_at(address, PATH_MAX);
  return bytes.substr(0, bytes.find('\0'));
}

StoppedThread::Place StoppedThread::locate(int directory, const std::string& path, bool follows_last) const {
  const std::string start = directory == AT_FDCWD ? "cwd" : fmt::format("fd/{}", directory);
  Place place{path.starts_with('/') ? "/" : link_target(AT_FDCWD, own(start))};
  Strings rest = components(path);
  std::reverse(rest.begin(), rest.end());
  struct stat info {};
  for (int links = 0; !rest.empty();) {
    const std::string name = std::move(rest.back());
    rest.pop_back();
    if (name == "..") {
      place.path = parent_of(place.path);
      continue;
    }
    const bool is_self = place.path == "/proc" && is_one_of(name, {"self", "thread-self"});
    const std::string next = join_path(place.path, is_self ? std::to_string(process()) : name);
    const bool found = lstat(next.c_str(), &info) == 0;
    if (!found && !rest.empty()) return {};
    if (!found || !S_ISLNK(info.st_mode) || (rest.empty() && !follows_last && !path.ends_with('/'))) {
      place.path = next;
      continue;
    }
    if (++links > 40) return {};
    if (rest.empty() && place.path.starts_with("/proc/") && place.path == fmt::format("/proc/{}/fd", process()))
      place.descriptor = static_cast<int>(parse_number(name).value());
    const std::string target = link_target(AT_FDCWD, next);
    const Strings names = components(target);
    rest.insert(rest.end(), names.rbegin(), names.rend());
    if (target.starts_with('/')) place.path = "/";
  }
  if (!place.path.starts_with('/')) return {};
  if (lstat(place.path.c_str(), &info) == 0) place.mode = info.st_mode;
  return place;
}

std::string StoppedThread::descriptor_field(int descriptor, const std::string& name) const {
  return field_of(own(fmt::format("fdinfo/{}", descriptor)), name);
}

bool StoppedThread::holds_terminal(const std::string& index) const {
  const Strings open = list_names(own("fdinfo"));
  return std::any_of(open.begin(), open.end(),
                     [&](const auto& name) { return field_of(own("fdinfo/" + name), "tty-index") == index; });
}

Fd StoppedThread::borrow(int descriptor) const {
  const Fd whole(syscall(SYS_pidfd_open, process(), 0));
  return Fd(syscall(SYS_pidfd_getfd, whole.get(), descriptor, 0));
}

}  // namespace cordon::test
