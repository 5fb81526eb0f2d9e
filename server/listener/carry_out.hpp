#pragma once

#include "listener/listener.hpp"

namespace cordon {

/// A name in an open directory.
struct EntryAt {
  int directory = -1;
  std::string name = {};
};

/// Does what the system call would do, but follows no symlink, opens only regular files and makes no device.
/// `source` is the old name of a link or a rename. The call's mode is taken as it is, without a umask.
WriteResult carry_out(const WriteCall& call, const EntryAt& target, const EntryAt& source = {});

}  // namespace cordon
