#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <string>

#include "os/fd.hpp"

namespace cordon::test {

/// A thread that waits in a system call for the stand-in's answer.
class StoppedThread {
 public:
  /// Where a path leads.
  struct Place {
    std::string path;     ///< It is empty if the way there is broken, which Linux then reports by itself.
    mode_t mode = 0;      ///< It is 0 if there is no such file.
    int descriptor = -1;  ///< The path ends at this descriptor of the thread, as /dev/stdout does.
  };

  explicit StoppedThread(const seccomp_notif& request) : request_(request) {}

  uint64_t argument(int index) const { return request_.data.args[index]; }
  int number(int index) const { return static_cast<int>(argument(index)); }
  pid_t process() const;
  std::string program_name() const;
  /// Shorter where the memory ends.
  std::string bytes_at(uint64_t address, size_t size) const;
  template <typename T>
  T value_at(uint64_t address) const {
    T value{};
    bytes_at(address, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string text_at(uint64_t address) const;
  /// `directory` is one of its descriptors, or AT_FDCWD. An empty path means that descriptor's own file.
  Place locate(int directory, const std::string& path, bool follows_last) const;
  /// A line of what /proc says about one of its descriptors.
  std::string descriptor_field(int descriptor, const std::string& name) const;
  /// Whether it has the other side of the pseudo-terminal with this number.
  bool holds_terminal(const std::string& index) const;
  Fd borrow(int descriptor) const;

 private:
  std::string own(const std::string& name) const;
  const seccomp_notif& request_;
};

/// The process that a thread belongs to. 0 if there is none.
pid_t process_of(pid_t thread);

}  // namespace cordon::test
