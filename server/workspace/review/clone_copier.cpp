#include "workspace/review/clone_copier.hpp"

#include <fcntl.h>

#include <thread>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"

namespace cordon {
namespace {

/// Times have a coarse grain, so a file that changed just now could change again and look the same.
void let_time_pass(const struct stat& info) {
  constexpr int kLongestTickMs = 10;
  for (int waited = 0; waited <= kLongestTickMs && file_clock_ns() <= change_time_ns(info); ++waited)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// All zero unless the target is still as it was made. Only its change time may differ.
struct stat unless_changed(const struct stat& made, FileIn target) {
  const struct stat now = examine(target.directory, target.name);
  const auto essence = [](const struct stat& each) {
    return std::tuple(each.st_ino, each.st_mode, each.st_size, times_of(each)[1].tv_sec, times_of(each)[1].tv_nsec);
  };
  return essence(now) == essence(made) ? now : decltype(now){};
}

}  // namespace

bool CloneCopier::shares_blocks(const std::string& path) const {
  remove_tree(draft_);
  const bool shares = clone_file(open_regular(open_directory(parent_of(path)).get(), name_of(path)).get(), draft_);
  remove_tree(draft_);
  return shares;
}

void CloneCopier::write_draft(FileIn source, struct stat& info) {
  if (S_ISLNK(info.st_mode)) {
    std::string target = link_target(source.directory, source.name);
    if (target.starts_with('/') && within(target, from_)) target.replace(0, from_.size(), to_);
    check(symlink(target.c_str(), draft_.c_str()), "it cannot be copied");
    return;
  }
  Fd file = open_regular(source.directory, source.name);
  if (!file && errno == EACCES && !source.is_the_users) {
    file = open_despite_mode(source.directory, source.name);
    if (file) fstat(file.get(), &info);
  }
  if (!file) fail_errno("it cannot be read");
  if (clone_file(file.get(), draft_)) {
    // It has got the flags of its source.
    unlock_file(AT_FDCWD, draft_);
  } else {
    const Fd draft(check(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "it cannot be copied"));
    off_t size = 0;
    pour(file.get(), [&](std::string_view piece) {
      size += static_cast<off_t>(piece.size());
      if (std::max(size, info.st_size) > kLargestCopy) fail("it is larger than 1 GiB");
      if ((budget_ -= static_cast<off_t>(piece.size())) < 0) fail("more than 4 GiB have changed at once");
      if (!write_all(draft.get(), piece)) fail_errno("it cannot be copied");
    });
  }
  check(chmod(draft_.c_str(), info.st_mode & 0777), "it cannot be copied");
}

struct stat CloneCopier::copy(FileIn source, struct stat& info, FileIn target,
                              const std::function<void()>& last_check) {
  let_time_pass(info);
  struct stat made {};
  try {
    unlink(draft_.c_str());
    write_draft(source, info);
    check(utimensat(AT_FDCWD, draft_.c_str(), times_of(info).data(), AT_SYMLINK_NOFOLLOW), "it cannot be copied");
    check(lstat(draft_.c_str(), &made), "it cannot be copied");
    if (last_check) last_check();
    const auto move = [&] { return renameat(AT_FDCWD, draft_.c_str(), target.directory, target.name.c_str()) == 0; };
    if (!despite_locks(target.directory, target.name, move)) fail_errno("it cannot be replaced");
  } catch (const Error&) {
    unlink(draft_.c_str());
    throw;
  }
  return unless_changed(made, target);
}

struct stat CloneCopier::copy_times(const struct stat& info, FileIn target, const std::function<void()>& last_check) {
  let_time_pass(info);
  last_check();
  struct stat made = info;
  made.st_ino = examine(target.directory, target.name).st_ino;
  check(utimensat(target.directory, target.name.c_str(), times_of(info).data(), AT_SYMLINK_NOFOLLOW),
        "it cannot be replaced");
  return unless_changed(made, target);
}

}  // namespace cordon
