#include "os/rewrite.hpp"

#include <fcntl.h>

#include <array>
#include <cstdio>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/text.hpp"

namespace cordon {
namespace {

void require(const OpenDirectory& directory, const std::string& path) {
  if (directory) return;
  if (errno == ELOOP || errno == ENOTDIR)
    fail("a symlink or a file stands where {} needs a directory", escape_controls(path));
  fail_errno("cannot reach {}", escape_controls(path));
}

void make_directory(const std::string& path) {
  if (open_directory(path) || errno != ENOENT) return;
  make_directory(parent_of(path));
  const OpenDirectory parent(parent_of(path));
  require(parent, path);
  const auto make = [&] { return mkdirat(parent.get(), name_of(path).c_str(), 0755) == 0 || errno == EEXIST; };
  if (!despite_locks(parent.get(), name_of(path), make)) fail_errno("cannot create {}", escape_controls(path));
}

void write_draft(int parent, const char* name, const std::string& path, unsigned mode, const Content& content) {
  if (S_ISLNK(mode)) {
    std::string target;
    content([&](std::string_view piece) { target += piece; });
    if (!despite_locks(parent, name, [&] { return symlinkat(target.c_str(), parent, name) == 0; }))
      fail_errno("cannot write {}", escape_controls(path));
    return;
  }
  Fd draft;
  const auto create = [&] {
    return static_cast<bool>(draft = Fd(openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  };
  if (!despite_locks(parent, name, create)) fail_errno("cannot write {}", escape_controls(path));
  content([&](std::string_view piece) {
    if (!write_all(draft.get(), piece)) fail_errno("cannot write {}", escape_controls(path));
  });
  check(fchmod(draft.get(), static_cast<mode_t>(mode & 0777)), "cannot write {}", escape_controls(path));
}

}  // namespace

OpenDirectory::OpenDirectory(const std::string& path, unsigned needed) : fd_(open_directory(path)) {
  struct stat info {};
  if (!fd_ || fstat(fd_.get(), &info) != 0 || (info.st_mode & needed) == needed || info.st_uid != geteuid()) return;
  if (fchmod(fd_.get(), static_cast<mode_t>((info.st_mode & 07777) | needed)) == 0)
    mode_to_restore_ = static_cast<int>(info.st_mode & 07777);
}

OpenDirectory::~OpenDirectory() {
  if (mode_to_restore_ >= 0) fchmod(fd_.get(), static_cast<mode_t>(mode_to_restore_));
}

void pour(int fd, const Sink& sink) {
  std::array<char, 65536> buffer;
  while (const ssize_t count =
             check(retry([&] { return read(fd, buffer.data(), buffer.size()); }), "cannot read a file"))
    sink({buffer.data(), static_cast<size_t>(count)});
}

void write_beside(const std::string& path, const std::string& name, unsigned mode, const Content& content) {
  make_directory(parent_of(path));
  const OpenDirectory parent(parent_of(path));
  require(parent, path);
  remove_tree(parent.get(), name);
  try {
    write_draft(parent.get(), name.c_str(), path, mode, content);
  } catch (const Error&) {
    unlinkat(parent.get(), name.c_str(), 0);
    throw;
  }
}

void put_file(const std::string& path, unsigned mode, const Content& content, const std::function<void()>& last_check) {
  write_beside(path, kDraftName, mode, content);
  const OpenDirectory parent(parent_of(path));
  require(parent, path);
  try {
    if (last_check) last_check();
    const auto replace = [&] { return renameat(parent.get(), kDraftName, parent.get(), name_of(path).c_str()) == 0; };
    if (!despite_locks(parent.get(), name_of(path), replace)) fail_errno("cannot replace {}", escape_controls(path));
  } catch (const Error&) {
    unlinkat(parent.get(), kDraftName, 0);
    throw;
  }
}

void put_directory(const std::string& path, unsigned mode) {
  make_directory(path);
  const OpenDirectory directory(path, 0);
  require(directory, path);
  // The group's sticky bits are the user's business.
  const unsigned kept = examine(path).st_mode & 07000;
  const auto set_mode = [&] { return fchmod(directory.get(), static_cast<mode_t>(kept | (mode & 0777))) == 0; };
  if (!despite_locks(directory.get(), ".", set_mode)) fail_errno("cannot set the mode of {}", escape_controls(path));
}

bool remove_file(const std::string& path) {
  const OpenDirectory parent(parent_of(path));
  if (!parent && errno == ENOENT) return true;
  require(parent, path);
  const bool directory = S_ISDIR(examine(parent.get(), name_of(path)).st_mode);
  if (directory) unlinkat(OpenDirectory(path).get(), kDraftName, 0);
  const auto remove = [&] { return unlinkat(parent.get(), name_of(path).c_str(), directory ? AT_REMOVEDIR : 0) == 0; };
  if (despite_locks(parent.get(), name_of(path), remove) || errno == ENOENT) return true;
  if (errno != ENOTEMPTY && errno != EEXIST) fail_errno("cannot remove {}", escape_controls(path));
  return false;
}

}  // namespace cordon
