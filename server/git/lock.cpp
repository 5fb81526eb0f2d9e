#include "git/lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "os/fd.hpp"
#include "os/process.hpp"

namespace cordon {

GitLock::GitLock(int directory, const std::string& file, int64_t until_ms)
    : directory_(directory), name_(file + ".lock") {
  while (!Fd(openat(directory_, name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) {
    if (errno != EEXIST || now_ms() >= until_ms) return;
    usleep(1000);
  }
  held_ = true;
}

GitLock::~GitLock() {
  if (held_) unlinkat(directory_, name_.c_str(), 0);
}

}  // namespace cordon
