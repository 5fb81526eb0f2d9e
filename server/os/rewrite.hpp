#pragma once

// Changes to files in places that the agent can write. No symlink is followed, and wherever the process is killed,
// each file is whole in its old state or its new one.

#include <functional>
#include <string>
#include <string_view>

#include "os/fd.hpp"

namespace cordon {

/// An open directory. While it is held, its owner has `needed` access to it, whatever its mode says.
class OpenDirectory {
 public:
  /// Invalid, with errno set, on failure.
  explicit OpenDirectory(const std::string& path, unsigned needed = 0700);
  ~OpenDirectory();
  OpenDirectory(const OpenDirectory&) = delete;
  OpenDirectory& operator=(const OpenDirectory&) = delete;

  int get() const { return fd_.get(); }
  explicit operator bool() const { return static_cast<bool>(fd_); }

 private:
  Fd fd_;
  int mode_to_restore_ = -1;
};

using Sink = std::function<void(std::string_view)>;
using Content = std::function<void(const Sink&)>;

/// Passes a descriptor's content on in pieces.
void pour(int fd, const Sink& sink);

/// The first half of put_file(): writes what `path` is to become under another name in its directory.
void write_beside(const std::string& path, const std::string& name, unsigned mode, const Content& content);
/// Creates or replaces a file or, if `mode` says so, a symlink. Makes missing directories above it. `last_check` runs
/// just before the old file goes, and may throw.
void put_file(const std::string& path, unsigned mode, const Content& content,
              const std::function<void()>& last_check = {});
inline void put_file(const std::string& path, unsigned mode, std::string_view text) {
  put_file(path, mode, [&](const Sink& sink) { sink(text); });
}
/// Creates it if need be, and sets its mode.
void put_directory(const std::string& path, unsigned mode);
/// Removes a file or an empty directory. False for a directory that is not empty.
bool remove_file(const std::string& path);

}  // namespace cordon
