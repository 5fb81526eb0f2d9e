#pragma once

#include <sys/types.h>

#include <array>
#include <ctime>
#include <functional>
#include <string>

namespace cordon {

enum class WriteKind {
  Open,
  MakeDirectory,
  MakeNode,
  Symlink,
  Link,
  Rename,
  Remove,
  RemoveDirectory,
  Truncate,
  ChangeMode,
  SetTimes,
  Enter,  ///< A change of the working directory, which has to land in the version that later writes go to.
};

/// A system call that changes a file, as the listener has read it. The caller may have changed its paths since.
struct WriteCall {
  WriteKind kind = WriteKind::Open;
  std::string path;         ///< For a link or a rename, the new name.
  std::string source = {};  ///< The old name, or the text of a symlink.
  int flags = 0;            ///< Those of open().
  mode_t mode = 0;
  off_t length = 0;
  std::array<timespec, 2> times = {};
  bool from_git = false;

  /// Whether it may bring a name into being.
  bool creates() const;
  bool opens_to_write() const;
  /// Whether it changes the directory that holds the file, if the file is there or not.
  bool changes_directory(bool exists) const;
};

/// A name that the agent is about to change. Undo goes by these.
struct Touch {
  std::string path = {};   ///< It is empty if it could be any.
  bool deep = false;       ///< What lies below it moves too.
  int saves = 0;           ///< How often it will be closed after writing, or be the new name in a rename.
  int64_t changed_ns = 0;  ///< The change time of what is there now. It is 0 if there is nothing.
                           ///< With no path, it is the time from which changes count, and 0 stands for now.
  ino_t rewritten = 0;     ///< The file that is written in place.
  bool has_other_names = false;
  pid_t thread = 0;
  std::function<bool()> is_over = {};  ///< Whether that thread is known to have left the system call.
};

}  // namespace cordon
