#include "os/platform.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <linux/sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

std::string read_process_file(pid_t pid, std::string_view name) {
  try {
    const Fd file(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
    return file ? read_all(file.get()) : "";
  } catch (const Error&) {
    return "";  // it ended while being read
  }
}

/// The fields of a `stat` file that follow the program's name, which may hold anything.
Strings fields_after_name(const std::string& line) { return split(line.substr(line.rfind(')') + 1), ' '); }

void close_between(unsigned first, unsigned last) {
  if (first > last || syscall(SYS_close_range, first, last, 0) == 0) return;
  // Container runtimes with an old seccomp profile refuse close_range.
  const Strings open = list_names("/proc/self/fd");
  if (open.empty()) fail("cannot close inherited descriptors: neither close_range nor /proc is available");
  for (const auto& name : open) {
    const int64_t fd = parse_number(name).value_or(-1);
    if (fd >= first && fd <= last) close(static_cast<int>(fd));
  }
}

int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

Fd open_without_links(const std::string& path, int flags, unsigned mode) {
  open_how how{};
  how.flags = static_cast<unsigned>(flags | O_CLOEXEC);
  how.mode = mode;
  how.resolve = RESOLVE_NO_SYMLINKS;
  return Fd(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how));
}

Fd open_for_search(int parent, const std::string& name) {
  return Fd(openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

int with_short_name(const std::string& path, const std::function<int(const std::string&)>& use) {
  const Fd directory(open(parent_of(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  return directory ? use(fmt::format("/proc/self/fd/{}/{}", directory.get(), name_of(path))) : -1;
}

std::string browser_opener() {
  return (environment_value("DISPLAY") + environment_value("WAYLAND_DISPLAY")).empty() ? "" : "xdg-open";
}

std::string own_program() { return "/proc/self/exe"; }

std::optional<Pipe> make_splice_pipe(size_t capacity) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  fcntl(ends[0], F_SETPIPE_SZ, capacity);
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

ssize_t splice_bytes(int from, int to, size_t most) {
  return splice(from, nullptr, to, nullptr, most, SPLICE_F_NONBLOCK);
}

std::string spelling_on_disk(const std::string& path) { return path; }

int64_t change_time_ns(const struct stat& info) { return info.st_ctim.tv_sec * 1'000'000'000 + info.st_ctim.tv_nsec; }

std::array<timespec, 2> times_of(const struct stat& info) { return {info.st_atim, info.st_mtim}; }

int64_t file_clock_ns() { return read_clock_ns(CLOCK_REALTIME_COARSE); }

int64_t boot_time_ns() { return now_ns() - read_clock_ns(CLOCK_BOOTTIME); }

int64_t birth_time_ns(int directory, const std::string& name) {
  struct statx info {};
  if (statx(directory, name.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &info) != 0) return 0;
  return (info.stx_mask & STATX_BTIME) == 0 ? 0 : info.stx_btime.tv_sec * 1'000'000'000 + info.stx_btime.tv_nsec;
}

// The kernel grants no lease for reading while there is a writer.
bool is_open_for_writing(int file) {
  // A writer that comes during the lease raises a signal. This one is ignored.
  fcntl(file, F_SETSIG, SIGURG);
  if (fcntl(file, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(file, F_SETLEASE, F_UNLCK);
  return false;
}

int rename_at(int from, const std::string& name, int to, const std::string& new_name, RenameMode mode) {
  return renameat2(from, name.c_str(), to, new_name.c_str(),
                   mode == RenameMode::Exchange ? RENAME_EXCHANGE : RENAME_NOREPLACE);
}

bool clone_file(int source, const std::string& path) {
  const Fd copy(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (copy && ioctl(copy.get(), FICLONE, source) == 0) return true;
  if (copy) unlink(path.c_str());
  return false;
}

int sync_file_system(int file) { return syncfs(file); }

int make_dead_socket(int directory, const std::string& name) { return mknodat(directory, name.c_str(), S_IFSOCK, 0); }

// Here locking a file takes a capability, and an ACL cannot shut out the owner.
bool clear_locking_flags(int /*directory*/, const std::string& /*name*/) { return false; }
bool clear_access_list(int /*directory*/, const std::string& /*name*/) { return false; }

uint64_t descriptor_ceiling() { return UINT64_MAX; }

void close_descriptors(int first, std::vector<int> keep) {
  std::sort(keep.begin(), keep.end());
  for (const int kept : keep) {
    if (kept < first) continue;
    if (kept > first) close_between(static_cast<unsigned>(first), static_cast<unsigned>(kept - 1));
    first = kept + 1;
  }
  close_between(static_cast<unsigned>(first), UINT_MAX);
}

Strings user_temp_directories() { return {}; }

pid_t start_child(const std::function<void()>& work) {
  const pid_t child = vfork();
  if (child == 0) {
    work();
    _exit(kExitNotConfined);
  }
  return check(child, "cannot start the command");
}

// Since Linux 6.12 the thread with the shorter time slice goes first. Earlier kernels ignore the request.
void ask_for_prompt_wakeups() {
  // This is struct sched_attr, whose header clashes with those of many C libraries.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
  } wanted{};
  if (syscall(SYS_sched_getattr, 0, &wanted, sizeof wanted, 0) != 0) return;
  wanted.flags = SCHED_FLAG_RESET_ON_FORK;
  wanted.runtime_ns = 100'000;
  syscall(SYS_sched_setattr, 0, &wanted, 0);
}

std::optional<ProcessInfo> process_info(pid_t pid) {
  const Strings fields = fields_after_name(read_process_file(pid, "stat"));
  constexpr size_t kThreads = 17;
  constexpr size_t kStartTime = 19;
  if (fields.size() <= kStartTime) return std::nullopt;
  // A process whose first thread has ended shows as a zombie while its other threads run on.
  if (fields[0] == "Z" && fields[kThreads] == "1") return std::nullopt;
  const auto number = [&](size_t index) { return parse_number(fields[index]).value_or(0); };
  return ProcessInfo{static_cast<pid_t>(number(1)), static_cast<pid_t>(number(2)),
                     static_cast<uint64_t>(number(kStartTime))};
}

std::optional<int64_t> user_time_ms(pid_t thread) {
  const Strings fields = fields_after_name(read_process_file(thread, fmt::format("task/{}/stat", thread)));
  constexpr size_t kUserTime = 11;
  const auto ticks = fields.size() > kUserTime ? parse_number(fields[kUserTime]) : std::nullopt;
  return ticks ? std::optional(*ticks * 1000 / sysconf(_SC_CLK_TCK)) : std::nullopt;
}

Strings process_arguments(pid_t pid) { return split(read_process_file(pid, "cmdline"), '\0'); }

Strings process_environment(pid_t pid) { return split(read_process_file(pid, "environ"), '\0'); }

std::string process_program(pid_t pid) {
  const std::string link = pid == getpid() ? own_program() : fmt::format("/proc/{}/exe", pid);
  std::array<char, PATH_MAX> buffer;
  const ssize_t length = readlink(link.c_str(), buffer.data(), buffer.size());
  std::string path(buffer.data(), static_cast<size_t>(std::max<ssize_t>(length, 0)));
  // After an upgrade the new program stands under the old name.
  constexpr std::string_view kReplaced = " (deleted)";
  if (path.ends_with(kReplaced)) path.resize(path.size() - kReplaced.size());
  return path;
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
  for (const auto& name : list_names("/proc")) {
    if (const auto pid = parse_number(name)) pids.push_back(static_cast<pid_t>(*pid));
  }
  return pids;
}

}  // namespace cordon
