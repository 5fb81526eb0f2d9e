#pragma once

#include <linux/seccomp.h>
#include <sys/stat.h>

#include <optional>

#include "listener/listener.hpp"

namespace cordon {

/// Where a path leads in a call's own view of the files.
struct Spot {
  Fd directory = {};  ///< It is invalid if the listener cannot tell.
  std::string name = {};
  std::string path = {};
  std::string start = {};  ///< The directory that a relative path started at.
  mode_t mode = 0;         ///< It is 0 if there is no such file.
  ino_t inode = 0;
  int64_t changed_ns = 0;
  nlink_t links = 0;
  bool mount_root = false;
  bool no_directory = false;  ///< It is certain that the directory does not exist.
  bool is_root = false;       ///< It is "/", which lies in no directory.
};

enum class LastLink { Followed, Kept };

/// The thread that waits for the listener. Everything that it says can be a lie.
class Caller {
 public:
  explicit Caller(SharedFd notifications);

  /// Waits for the next system call. False if none has come, for now.
  bool receive();
  /// Whether the call's last process has ended.
  bool is_over() const { return over_; }

  const seccomp_data& call() const { return request_.data; }
  WritingThread thread() const { return {static_cast<pid_t>(request_.pid), request_.data.nr}; }
  /// Whether the thread still waits, so that what was read under its id was its own.
  bool still_waits() const;

  bool read(uint64_t address, void* into, size_t size) const;
  bool write(uint64_t address, std::string_view bytes) const;
  std::optional<std::string> text_at(uint64_t address) const;
  /// `directory` is one of its descriptors, or AT_FDCWD.
  Spot locate(int directory, std::string path, LastLink last);
  /// Where one of its descriptors leads.
  std::string path_of(int descriptor);
  /// One of its descriptors, with the position shared.
  Fd borrow(int descriptor);
  mode_t umask();
  bool is_git();
  /// Its entry in /proc, which goes dead with it.
  SharedFd process();

  /// Points one of its descriptors of a directory at what that path shows now, unless it has been read from.
  void reopen_directory(int descriptor, const std::string& path);
  /// Lets the system call go on, or ends it with the result.
  void answer(const WriteResult& result, bool close_on_exec = false) const;
  void answer(int64_t value) const;

 private:
  Fd open_own(const std::string& name, int flags);
  std::string status_of(const std::string& file, std::string_view key);
  std::string path_behind(const Fd& file) const;
  void open_directory_of(Spot& spot, int directory, const std::string& path);

  SharedFd notifications_;
  Fd descriptors_;  ///< The listener's own, in /proc.
  seccomp_notif request_{};
  bool over_ = false;
  Fd root_;
  pid_t known_ = 0;  ///< The thread that the next two belong to.
  SharedFd process_;
  Fd name_;
};

}  // namespace cordon
