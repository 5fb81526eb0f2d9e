#include "os/hostile.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <tuple>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

// Bounds the stack and the open descriptors in a tree that was made deep on purpose.
constexpr int kMaxDepth = 256;

/// For a directory that is about to go, whatever its mode, flags and ACL.
Fd enter(int parent, const std::string& name) {
  struct stat info {};
  unlock_file(parent, name);
  if (fstatat(parent, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(info.st_mode) &&
      (info.st_mode & S_IRWXU) != S_IRWXU) {
    std::ignore = fchmodat(parent, name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
  }
  return Fd(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void charge(off_t& budget, const struct stat& info) {
  if ((budget -= std::max<off_t>(info.st_size, 4096)) < 0) fail("it is too large to move");
}

void measure(int parent, const std::string& name, off_t& budget, int depth) {
  struct stat info {};
  if (fstatat(parent, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) return;
  charge(budget, info);
  if (depth > kMaxDepth) fail("it is nested too deeply to move");
  const Fd directory = S_ISDIR(info.st_mode) ? enter(parent, name) : Fd();
  for (const auto& entry : list_directory(directory.get())) measure(directory.get(), entry.name, budget, depth + 1);
}

int64_t bytes_below(int directory, int depth) {
  int64_t bytes = 0;
  for (const auto& entry : list_directory(directory)) {
    bytes += examine(directory, entry.name).st_blocks * 512;
    if (entry.type != FileType::Directory || depth == kMaxDepth) continue;
    const Fd below(openat(directory, entry.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (below) bytes += bytes_below(below.get(), depth + 1);
  }
  return bytes;
}

void copy_leaf(int from, const char* name, int to, const char* new_name, const struct stat& info) {
  std::array<char, PATH_MAX> buffer{};
  if (S_ISLNK(info.st_mode)) {
    check(readlinkat(from, name, buffer.data(), buffer.size() - 1), "cannot read a link");
    check(symlinkat(buffer.data(), to, new_name), "cannot copy a link");
    return;
  }
  if (!S_ISREG(info.st_mode)) return;
  const Fd source(check(openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), "cannot read a file"));
  const Fd copy(
      check(openat(to, new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, info.st_mode & 0777), "cannot copy a file"));
  for (off_t left = info.st_size; left > 0;) {
    const ssize_t count = check(read(source.get(), buffer.data(), buffer.size()), "cannot read a file");
    if (count == 0) break;
    if (!write_all(copy.get(), {buffer.data(), static_cast<size_t>(count)})) fail_errno("cannot copy a file");
    left -= count;
  }
}

void remove_below(int parent, const std::string& name, int depth) {
  if (unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT || depth > kMaxDepth) return;
  if (const Fd directory = enter(parent, name)) {
    for (const auto& entry : list_directory(directory.get())) remove_below(directory.get(), entry.name, depth + 1);
  }
  // enter() has also unlocked what is no directory.
  if (unlinkat(parent, name.c_str(), AT_REMOVEDIR) != 0 && errno == ENOTDIR) unlinkat(parent, name.c_str(), 0);
}

void move_below(int from, const std::string& name, int to, const std::string& new_name, off_t& budget, int depth) {
  struct stat info {};
  unlock_file(from, name);
  check(fstatat(from, name.c_str(), &info, AT_SYMLINK_NOFOLLOW), "cannot examine a file");
  charge(budget, info);
  if (!S_ISDIR(info.st_mode)) {
    // A copy, not a rename: the name could turn into a directory in between, and an open file could still change.
    copy_leaf(from, name.c_str(), to, new_name.c_str(), info);
    check(unlinkat(from, name.c_str(), 0), "cannot remove a file");
    return;
  }
  if (depth > kMaxDepth) fail("a directory is nested too deeply");
  check(mkdirat(to, new_name.c_str(), 0700), "cannot create a directory");
  const Fd source = enter(from, name);
  const Fd target = enter(to, new_name);
  if (!source || !target) fail_errno("cannot open a directory");
  check(fchmod(target.get(), (info.st_mode & 0777) | S_IRWXU), "cannot set the mode of a directory");
  for (const auto& entry : list_directory(source.get())) {
    move_below(source.get(), entry.name, target.get(), entry.name, budget, depth + 1);
  }
  check(unlinkat(from, name.c_str(), AT_REMOVEDIR), "cannot remove a directory");
}

}  // namespace

Fd open_directory(const std::string& path) {
  Fd directory;
  with_owner_access(path,
                    [&] { return static_cast<bool>(directory = open_without_links(path, O_RDONLY | O_DIRECTORY)); });
  return directory;
}

std::optional<std::string> read_untrusted(const std::string& path, size_t limit) {
  Fd file;
  struct stat info {};
  // If the file itself is unreadable, that is the answer.
  with_owner_access(parent_of(path), [&] {
    return (file = open_without_links(path, O_RDONLY | O_NONBLOCK)) || lstat(path.c_str(), &info) == 0;
  });
  if (!file || fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  std::string content = read_all(file.get(), limit);
  if (content.size() > limit) return std::nullopt;
  return content;
}

struct stat examine(int directory, const std::string& name) {
  struct stat info {};
  if (fstatat(directory, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) info = {};
  return info;
}

struct stat examine(const std::string& path) {
  struct stat info {};
  with_owner_access(parent_of(path), [&] {
    const Fd parent = open_without_links(parent_of(path), O_RDONLY | O_DIRECTORY);
    return parent && (info = examine(parent.get(), name_of(path))).st_mode != 0;
  });
  return info;
}

Fd open_regular(int directory, const std::string& name) {
  Fd file(openat(directory, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat info {};
  return file && fstat(file.get(), &info) == 0 && S_ISREG(info.st_mode) ? std::move(file) : Fd();
}

Fd open_despite_mode(int directory, const std::string& name) {
  const mode_t mode = examine(directory, name).st_mode;
  Fd file = open_regular(directory, name);
  if (file || !S_ISREG(mode) || fchmodat(directory, name.c_str(), (mode & 0777) | S_IRUSR, AT_SYMLINK_NOFOLLOW) != 0)
    return file;
  file = open_regular(directory, name);
  if (file) fchmod(file.get(), mode & 07777);
  return file;
}

std::string link_target(int directory, const std::string& name) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t length = readlinkat(directory, name.c_str(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

bool has_a_writer(int directory, const std::string& name) {
  const Fd file = open_regular(directory, name);
  return file && is_open_for_writing(file.get());
}

bool has_a_writer(const std::string& path) {
  return has_a_writer(open_directory(parent_of(path)).get(), name_of(path));
}

int64_t bytes_below(int directory) { return bytes_below(directory, 0); }

void remove_tree(int parent, const std::string& name) { remove_below(parent, name, 0); }

void remove_tree(const std::string& path) {
  if (const Fd parent = open_directory(parent_of(path))) remove_tree(parent.get(), name_of(path));
}

void move_tree(int from, const std::string& name, int to, const std::string& new_name) {
  off_t budget = kMaxMoved;
  measure(from, name, budget, 0);
  // It may still be growing.
  budget = 2 * kMaxMoved;
  move_below(from, name, to, new_name, budget, 0);
}

std::optional<std::string> read_through_links(const std::string& path, size_t limit) {
  try {
    return read_untrusted(resolve(path).path, limit);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cordon
