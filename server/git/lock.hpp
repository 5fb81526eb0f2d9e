#pragma once

#include <cstdint>
#include <string>

namespace cordon {

/// git's lock on a file, held for as long as this lives. `directory` has to stay open meanwhile.
class GitLock {
 public:
  /// Invalid if another has it until `until_ms`, a time of now_ms(). It tries at least once.
  GitLock(int directory, const std::string& file, int64_t until_ms = 0);
  ~GitLock();
  GitLock(const GitLock&) = delete;
  GitLock& operator=(const GitLock&) = delete;

  explicit operator bool() const { return held_; }

 private:
  int directory_;
  std::string name_;
  bool held_ = false;
};

}  // namespace cordon
