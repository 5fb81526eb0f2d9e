#pragma once

#include <cstdint>
#include <string>

namespace cordon {

/// Where this user may make a cgroup v2 with limits on memory and processes. Empty if nowhere.
/// `root` is where the hierarchy is mounted, and `membership` the text of /proc/self/cgroup.
std::string delegated_cgroup(const std::string& root, const std::string& membership);

class Cgroup {
 public:
  explicit Cgroup(std::string directory);
  ~Cgroup();
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;

  /// 0 stands for no limit.
  void set(int64_t memory_bytes, int64_t processes) const;
  /// A process joins by writing "0" to this file.
  std::string entrance() const { return directory_ + "/cgroup.procs"; }
  int64_t count(const char* file, const std::string& event) const;

 private:
  std::string directory_;
};

}  // namespace cordon
