#pragma once

#include <fcntl.h>
#include <sched.h>

#include "os/error.hpp"
#include "os/fd.hpp"

namespace cordon::test {

inline void write_to(const char* path, const std::string& text) {
  if (!write_all(Fd(open(path, O_WRONLY)).get(), text)) fail_errno("cannot write {}", path);
}

/// A new one, in which the user and the group keep their numbers.
inline void enter_user_namespace() {
  const auto user = geteuid();
  const auto group = getegid();
  check(unshare(CLONE_NEWUSER), "cannot create a user namespace");
  write_to("/proc/self/setgroups", "deny");
  write_to("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  write_to("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

}  // namespace cordon::test
