#pragma once

// Writing so that a power cut leaves each file whole, and so that somebody else's save is never overwritten.

#include <functional>
#include <string>

#include "os/rewrite.hpp"
#include "os/text.hpp"

namespace cordon {

/// Returns once these files and directories are on the disk. A name is there once its directory is.
void make_durable(const Strings& paths);

/// Where a Draft for this path lies. It is always the same, so that a second try clears up after the first.
std::string draft_for(const std::string& path);

/// Says whether the file of this name in an open directory is still the one that may go.
using StillSame = std::function<bool(int directory, const std::string& name)>;

/// The new content of a file or a symlink, under a hidden name beside it. Many can be made durable at once.
class Draft {
 public:
  /// Makes missing directories above it.
  Draft(std::string path, unsigned mode, const Content& content);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::string& file() const { return file_; }
  // These return false, having changed nothing, if somebody else has been quicker.
  bool create();
  bool replace(const StillSame& still_same);

 private:
  std::string path_;
  std::string file_;
  bool disposable_ = true;
};

/// For a file or a symlink. False, with nothing changed, unless it is still the same.
bool remove_if_same(const std::string& path, const StillSame& still_same);
/// Throws if the new name is taken.
void move_file(const std::string& from, const std::string& to);

}  // namespace cordon
