#pragma once

// The system calls that stop for the listener. The filter and the listener both go by these tables.

#include <array>

#include "sandbox/write_call.hpp"

namespace cordon {

/// Each number is the position of an argument, or -1 if the call has no such argument.
struct TrappedWrite {
  const char* name;
  WriteKind kind;
  int directory;
  int path;
  int flags = -1;
  int value = -1;  ///< The mode, the length or the times.
  int source_directory = -1;
  int source = -1;
};

/// Every call that can make a name is here, but for bind(), which makes only sockets.
constexpr std::array kTrappedWrites{
    TrappedWrite{"open", WriteKind::Open, -1, 0, 1, 2},
    TrappedWrite{"openat", WriteKind::Open, 0, 1, 2, 3},
    TrappedWrite{"creat", WriteKind::Open, -1, 0, -1, 1},
    TrappedWrite{"mkdir", WriteKind::MakeDirectory, -1, 0, -1, 1},
    TrappedWrite{"mkdirat", WriteKind::MakeDirectory, 0, 1, -1, 2},
    TrappedWrite{"mknod", WriteKind::MakeNode, -1, 0, -1, 1},
    TrappedWrite{"mknodat", WriteKind::MakeNode, 0, 1, -1, 2},
    TrappedWrite{"symlink", WriteKind::Symlink, -1, 1, -1, -1, -1, 0},
    TrappedWrite{"symlinkat", WriteKind::Symlink, 1, 2, -1, -1, -1, 0},
    TrappedWrite{"link", WriteKind::Link, -1, 1, -1, -1, -1, 0},
    TrappedWrite{"linkat", WriteKind::Link, 2, 3, 4, -1, 0, 1},
    TrappedWrite{"rename", WriteKind::Rename, -1, 1, -1, -1, -1, 0},
    TrappedWrite{"renameat", WriteKind::Rename, 2, 3, -1, -1, 0, 1},
    TrappedWrite{"renameat2", WriteKind::Rename, 2, 3, 4, -1, 0, 1},
    TrappedWrite{"unlink", WriteKind::Remove, -1, 0},
    TrappedWrite{"unlinkat", WriteKind::Remove, 0, 1, 2},
    TrappedWrite{"rmdir", WriteKind::RemoveDirectory, -1, 0},
    TrappedWrite{"truncate", WriteKind::Truncate, -1, 0, -1, 1},
    TrappedWrite{"chmod", WriteKind::ChangeMode, -1, 0, -1, 1},
    TrappedWrite{"fchmodat", WriteKind::ChangeMode, 0, 1, -1, 2},
    TrappedWrite{"utimensat", WriteKind::SetTimes, 0, 1, 3, 2},
    TrappedWrite{"chdir", WriteKind::Enter, -1, 0},
};

/// Its flags lie in memory, so it may make a name whatever the listener reads there.
constexpr const char* kTrappedOpenHow = "openat2";
constexpr const char* kTrappedListing = "getdents64";
/// After one of these a process reaches less than its call, so the listener no longer answers in the kernel's place.
constexpr std::array kTrappedNarrowings{"landlock_restrict_self", "chroot"};

}  // namespace cordon
