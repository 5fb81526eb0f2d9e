#include "os/durable.hpp"

#include <fcntl.h>

#include <set>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

// Beyond this many, one wait for the whole file system is shorter than a wait for each.
constexpr size_t kMostSyncedApart = 16;

/// A program that opened the file before it was moved may be about to write.
bool is_same_and_closed(int directory, const std::string& name, const StillSame& still_same) {
  return !has_a_writer(directory, name) && still_same(directory, name);
}

/// False if the name is taken.
bool rename_to_free_name(int from, const std::string& name, int to, const std::string& path) {
  if (despite_locks(from, name, [&] { return rename_at(from, name, to, name_of(path), RenameMode::IfFree) == 0; }))
    return true;
  // Some file systems, such as NFS, have only the plain rename.
  const bool plain_only = errno == EINVAL || errno == ENOTSUP;
  if (errno == EEXIST || (plain_only && examine(to, name_of(path)).st_mode != 0)) return false;
  check(plain_only ? renameat(from, name.c_str(), to, name_of(path).c_str()) : -1, "cannot write {}",
        escape_controls(path));
  return true;
}

}  // namespace

std::string draft_for(const std::string& path) {
  return join_path(parent_of(path), fmt::format("{}-{:016x}", kDraftName, name_hash(name_of(path))));
}

void make_durable(const Strings& paths) {
  std::set<std::string> directories;
  for (const auto& path : paths) {
    const Fd file = paths.size() > kMostSyncedApart ? Fd() : open_without_links(path, O_RDONLY | O_NONBLOCK);
    if (!file) directories.insert(parent_of(path));
    if (file && fsync(file.get()) != 0 && errno != EINVAL) fail_errno("cannot write {}", escape_controls(path));
  }
  std::set<dev_t> devices;
  for (const auto& path : directories) {
    const Fd directory = open_directory(path);
    if (directory && devices.insert(examine(directory.get(), ".").st_dev).second)
      check(sync_file_system(directory.get()), "cannot write in {}", escape_controls(path));
  }
}

Draft::Draft(std::string path, unsigned mode, const Content& content)
    : path_(std::move(path)), file_(draft_for(path_)) {
  write_beside(path_, name_of(file_), mode, content);
}

Draft::~Draft() {
  if (disposable_) unlinkat(OpenDirectory(parent_of(path_)).get(), name_of(file_).c_str(), 0);
}

bool Draft::create() {
  const OpenDirectory parent(parent_of(path_));
  disposable_ = !rename_to_free_name(parent.get(), name_of(file_), parent.get(), path_);
  return !disposable_;
}

bool Draft::replace(const StillSame& still_same) {
  const OpenDirectory parent(parent_of(path_));
  const int directory = parent.get();
  const std::string name = name_of(path_);
  const std::string draft = name_of(file_);
  if (!still_same(directory, name)) return false;
  const ino_t ours = examine(directory, draft).st_ino;
  const auto exchange = [&] { return rename_at(directory, draft, directory, name, RenameMode::Exchange) == 0; };
  if (!despite_locks(directory, name, exchange)) {
    if (errno == ENOENT) return false;
    check(errno == EINVAL || errno == ENOTSUP ? renameat(directory, draft.c_str(), directory, name.c_str()) : -1,
          "cannot replace {}", escape_controls(path_));
    return true;
  }
  // The old file now has the draft's name, where no later save can reach it.
  if (is_same_and_closed(directory, draft, still_same)) return true;
  if (examine(directory, name).st_ino == ours) exchange();
  return false;
}

bool remove_if_same(const std::string& path, const StillSame& still_same) {
  const OpenDirectory parent(parent_of(path));
  const int directory = parent.get();
  const std::string aside = name_of(draft_for(path));
  if (examine(directory, name_of(path)).st_mode == 0 && errno != EACCES) return true;
  if (!still_same(directory, name_of(path))) return false;
  const auto move_aside = [&] { return renameat(directory, name_of(path).c_str(), directory, aside.c_str()) == 0; };
  if (!despite_locks(directory, name_of(path), move_aside)) fail_errno("cannot remove {}", escape_controls(path));
  const bool same = is_same_and_closed(directory, aside, still_same);
  if (same || !rename_to_free_name(directory, aside, directory, path)) unlinkat(directory, aside.c_str(), 0);
  return same;
}

void move_file(const std::string& from, const std::string& to) {
  const OpenDirectory source(parent_of(from));
  const OpenDirectory target(parent_of(to));
  if (!rename_to_free_name(source.get(), name_of(from), target.get(), to))
    fail("something else is at {}", escape_controls(to));
}

}  // namespace cordon
