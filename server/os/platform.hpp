#pragma once

// What differs between operating systems at this level. linux/ and macos/ each implement all of it.

#include <sys/stat.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"
#include "os/text.hpp"

namespace cordon {

/// open(2) that fails with ELOOP at a symlink in any component. Invalid, with errno set, on failure.
Fd open_without_links(const std::string& path, int flags, unsigned mode = 0);
/// A directory below another, not through a symlink, that is good for the *at calls even if it cannot be listed.
Fd open_for_search(int parent, const std::string& name);
/// Calls `use` with a short name that means `path` in this thread. The result and errno are those of `use`.
int with_short_name(const std::string& path, const std::function<int(const std::string&)>& use);
/// The one name for a path that the file system accepts under several.
std::string spelling_on_disk(const std::string& path);
int64_t change_time_ns(const struct stat& info);
/// As utimensat() takes them.
std::array<timespec, 2> times_of(const struct stat& info);
/// The earliest change time that a file can get from now on.
int64_t file_clock_ns();
/// When the system started, on the same clock.
int64_t boot_time_ns();
/// It tells a file from a later one with the same inode number. 0 where the file system does not record it.
int64_t birth_time_ns(int directory, const std::string& name);
/// Whether any process has it open for writing. False where the system does not say. `file` is open for reading.
bool is_open_for_writing(int file);
enum class RenameMode { IfFree, Exchange };
/// Like renameat(). It fails with EINVAL or ENOTSUP on a file system that lacks the mode.
int rename_at(int from, const std::string& name, int to, const std::string& new_name, RenameMode mode);
/// Makes a new file that shares the blocks of an open one until either is written. False where that is impossible.
bool clone_file(int source, const std::string& path);
/// Like fsync(), for everything on the file system that the open file is on.
int sync_file_system(int file);
/// Makes a socket that nothing listens on. The result is like that of mknod(), which macOS keeps to root.
int make_dead_socket(int directory, const std::string& name);
/// On macOS a file's owner can lock it with flags, or deny themselves access with an ACL. These two undo that, and
/// return false if they have done nothing. The name is not followed if it is a symlink.
bool clear_locking_flags(int directory, const std::string& name);
bool clear_access_list(int directory, const std::string& name);
/// The most descriptors that a process can have, whatever its own limit says.
uint64_t descriptor_ceiling();
/// Closes every descriptor from `first` up, except those in `keep`.
void close_descriptors(int first, std::vector<int> keep = {});
/// Temp directories that the system assigns to this user and that programs use whatever TMPDIR says.
Strings user_temp_directories();

/// The program that shows a file in the user's browser. Empty if there is no desktop.
std::string browser_opener();
/// A path that runs this very program, where the system has one that survives an upgrade.
std::string own_program();

/// A pipe for splice_bytes(). Nothing where the system cannot move bytes between sockets without copying them.
std::optional<Pipe> make_splice_pipe(size_t capacity);
/// Between a socket and such a pipe, without waiting. The result is like that of read().
ssize_t splice_bytes(int from, int to, size_t most);

/// A directory of a file system, shown at a place.
struct Mount {
  std::string device;
  std::string root;
  std::string place;
  bool read_only = false;  ///< Its file system is, and not just this mount of it.
};
/// In the order in which they were mounted.
using MountTable = std::vector<Mount>;
/// The mounts when this was first called and, if they have changed, as they are now. A sandbox may still have one that
/// has gone outside. There are none where the system gives each file one path.
std::vector<MountTable> mount_tables();
/// It rises whenever something is mounted or unmounted.
uint64_t mount_changes();

struct ProcessInfo {
  pid_t parent = 0;
  pid_t group = 0;
  uint64_t started = 0;  ///< It tells a process from a later one with the same id.
};

/// Starts a child that runs `work`, which has to end in exec or _exit. The child may borrow this process's memory until
/// then, which saves copying it, so the process must have one thread and `work` must leave nothing half changed.
pid_t start_child(const std::function<void()>& work);

/// Has this thread run as soon as it wakes, even if all cores are busy, where the system offers that. It gets no larger
/// share of the processor, and neither its later threads nor its children are affected.
void ask_for_prompt_wakeups();

/// Nothing for a process that has ended.
std::optional<ProcessInfo> process_info(pid_t pid);
/// How long a thread has run outside the kernel, if the system tells.
std::optional<int64_t> user_time_ms(pid_t thread);
Strings process_arguments(pid_t pid);
/// As it was when the program started. macOS keeps that of some system programs to itself.
Strings process_environment(pid_t pid);
std::string process_program(pid_t pid);
std::vector<pid_t> all_processes();

}  // namespace cordon
