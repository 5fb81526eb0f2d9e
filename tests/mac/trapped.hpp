#pragma once

// The system calls that the stand-in judges.

#include <map>
#include <string>

namespace cordon::test {

enum class CallKind {
  Open,
  Access,
  Exec,
  Create,
  Remove,
  Rename,
  Link,
  Change,
  Socket,
  Bind,
  Listen,
  Connect,
  Send,
  Signal,
  OnProcess,
  Plain,
};

/// Where a call has its arguments. -1 stands for one that it lacks.
struct CallShape {
  CallKind kind = CallKind::Plain;
  int directory = -1;  ///< Without a path, the descriptor of the file itself. For other calls, the process or address.
  int path = -1;
  int flags = -1;
  const char* operation = "";
  bool keeps_link = false;
};

/// By the name of the system call.
inline const std::map<std::string, CallShape>& trapped_calls() {
  using enum CallKind;
  static const std::map<std::string, CallShape> kCalls{
      {"open", {Open, -1, 0, 1}},
      {"creat", {Open, -1, 0}},
      {"openat", {Open, 0, 1, 2}},
      {"openat2", {Open, 0, 1, 2, "by reference"}},
      {"access", {Access, -1, 0}},
      {"faccessat", {Access, 0, 1}},
      {"faccessat2", {Access, 0, 1, 3}},
      {"execve", {Exec, -1, 0}},
      {"execveat", {Exec, 0, 1, 4}},
      {"mkdir", {Create, -1, 0}},
      {"mkdirat", {Create, 0, 1}},
      {"mknod", {Create, -1, 0}},
      {"mknodat", {Create, 0, 1}},
      {"symlink", {Create, -1, 1}},
      {"symlinkat", {Create, 1, 2}},
      {"unlink", {Remove, -1, 0}},
      {"rmdir", {Remove, -1, 0}},
      {"unlinkat", {Remove, 0, 1}},
      {"rename", {Rename, -1, 0}},
      {"renameat", {Rename, 0, 1}},
      {"renameat2", {Rename, 0, 1}},
      {"link", {Link, -1, 0}},
      {"linkat", {Link, 0, 1, 4}},
      {"truncate", {Change, -1, 0, -1, "file-write-data"}},
      {"chmod", {Change, -1, 0, -1, "file-write-mode"}},
      {"fchmod", {Change, 0, -1, -1, "file-write-mode"}},
      {"fchmodat", {Change, 0, 1, -1, "file-write-mode"}},
      {"chown", {Change, -1, 0, -1, "file-write-owner"}},
      {"lchown", {Change, -1, 0, -1, "file-write-owner", true}},
      {"fchown", {Change, 0, -1, -1, "file-write-owner"}},
      {"fchownat", {Change, 0, 1, 4, "file-write-owner"}},
      {"utimensat", {Change, 0, 1, 3, "file-write-times"}},
      {"setxattr", {Change, -1, 0, -1, "file-write-xattr"}},
      {"lsetxattr", {Change, -1, 0, -1, "file-write-xattr", true}},
      {"fsetxattr", {Change, 0, -1, -1, "file-write-xattr"}},
      {"removexattr", {Change, -1, 0, -1, "file-write-xattr"}},
      {"lremovexattr", {Change, -1, 0, -1, "file-write-xattr", true}},
      {"fremovexattr", {Change, 0, -1, -1, "file-write-xattr"}},
      {"socket", {Socket}},
      {"bind", {Bind, 1}},
      {"listen", {Listen}},
      {"connect", {Connect, 1}},
      {"sendto", {Connect, 4}},
      {"sendmsg", {Send, 1}},
      {"sendmmsg", {Send, 1}},
      {"kill", {Signal, 0}},
      {"tkill", {OnProcess, 0, -1, -1, "signal"}},
      {"tgkill", {OnProcess, 0, -1, -1, "signal"}},
      {"rt_sigqueueinfo", {OnProcess, 0, -1, -1, "signal"}},
      {"setpriority", {OnProcess, 1, -1, -1, "system-sched"}},
      {"ptrace", {OnProcess, 1, -1, -1, "mach-priv-task-port"}},
      {"process_vm_readv", {OnProcess, 0, -1, -1, "mach-priv-task-port"}},
      {"process_vm_writev", {OnProcess, 0, -1, -1, "mach-priv-task-port"}},
      {"shmget", {Plain, -1, -1, -1, "ipc-sysv-shm"}},
      {"semget", {Plain, -1, -1, -1, "ipc-sysv-sem"}},
      {"msgget", {Plain, -1, -1, -1, "ipc-sysv-msg"}},
  };
  return kCalls;
}

}  // namespace cordon::test
