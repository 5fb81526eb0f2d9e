#include "workspace/store/kept_packs.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "git/digest.hpp"
#include "os/durable.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

constexpr off_t kCopiedAtOnce = off_t{8} << 20;
constexpr std::string_view kPart = ".part";

std::string part_of(const std::string& path) { return path + std::string(kPart); }

Fd open_part(const std::string& path, int flags) {
  return Fd(open(part_of(path).c_str(), O_WRONLY | O_CLOEXEC | flags, 0600));
}

}  // namespace

void DueCopy::make() const {
  struct stat ours {};
  check(retry([&] { return flock(part.get(), LOCK_EX); }), "cannot lock {}", path);
  check(fstat(part.get(), &ours), "cannot write {}", path);
  if (examine(part_of(path)).st_ino != ours.st_ino) return;
  try {
    // What was written before a power cut may not have reached the disk.
    const off_t start = change_time_ns(ours) > boot_time_ns() ? ours.st_size : 0;
    lseek(source.get(), start, SEEK_SET);
    lseek(part.get(), start, SEEK_SET);
    pour(source.get(), [&](std::string_view piece) {
      if (!write_all(part.get(), piece)) fail_errno("cannot write {}", path);
    });
    check(fsync(part.get()), "cannot write {}", path);
  } catch (const Error&) {
    check(ftruncate(part.get(), 0), "cannot write {}", path);
    throw;
  }
  check(rename(part_of(path).c_str(), path.c_str()), "cannot write {}", path);
  make_durable({parent_of(path)});
}

std::optional<ObjectId> KeptPacks::keep(int directory, const std::string& name) {
  const Fd file = open_regular(directory, name);
  struct stat info {};
  if (!file || fstat(file.get(), &info) != 0) return std::nullopt;
  const ObjectId id = object_id(Digest::of_object("pack", info.st_size).add(name).finish());
  const std::string path = objects_.directory() + "/pack/" + name;
  const std::lock_guard lock(mutex_);
  if (objects_.add_file(id, "pack/" + name, info.st_size)) {
    if (!bring_in(Fd(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)), directory, name, info))
      database_.run("DELETE FROM files WHERE id = ?", {bytes_of(id)});
    brought_in_[id] = info.st_ino;
  }
  if (database_.run("SELECT 1 FROM files WHERE id = ?", {bytes_of(id)}) == 0) return std::nullopt;
  const bool is_it = brought_in_[id] == info.st_ino || examine(path).st_ino == info.st_ino;
  if (!is_it) await_pack_copies(objects_.directory());
  return is_it || objects_.is_content_of(id, file.get()) ? std::optional(id) : std::nullopt;
}

bool KeptPacks::bring_in(Fd source, int directory, const std::string& name, const struct stat& info) {
  const std::string path = objects_.directory() + "/pack/" + name;
  for (const auto& stale : {path, part_of(path)}) unlink(stale.c_str());
  if (clone_file(source.get(), path)) return true;
  DueCopy copy{path, std::move(source), open_part(path, O_CREAT), info.st_ino};
  if (!copy.part || flock(copy.part.get(), LOCK_EX) != 0) fail_errno("cannot write {}", path);
  copy.is_linked = info.st_size > kCopiedAtOnce && linkat(directory, name.c_str(), AT_FDCWD, path.c_str(), 0) == 0;
  // The name may have passed to another file since it was opened.
  if (copy.is_linked && examine(path).st_ino != info.st_ino) copy.is_linked = unlink(path.c_str()) != 0;
  if (!copy.is_linked && !objects_.has_room_for(info.st_size)) {
    unlink(part_of(path).c_str());
    return false;
  }
  info.st_size > kCopiedAtOnce ? due_.push_back(std::move(copy)) : copy.make();
  return true;
}

void KeptPacks::use_as_source(const ObjectId& id) {
  database_.run("UPDATE files SET is_source = 1 WHERE id = ?", {bytes_of(id)});
}

void KeptPacks::find_unfinished() {
  const std::string directory = objects_.directory() + "/pack";
  const Fd opened = open_directory(directory);
  for (const auto& name : list_names(directory)) {
    const std::string path = join_path(directory, name);
    DueCopy copy{path, open_regular(opened.get(), name), open_part(path, 0), examine(path).st_ino, true};
    if (copy.source && copy.part) due_.push_back(std::move(copy));
  }
}

bool is_being_copied(const std::string& path) {
  const Fd part = open_part(path, 0);
  return part && flock(part.get(), LOCK_EX | LOCK_NB) != 0;
}

void await_pack_copies(const std::string& objects) {
  for (const auto& name : list_names(objects + "/pack")) {
    const std::string path = objects + "/pack/" + name.substr(0, name.rfind(kPart));
    while (!exists(path) && is_being_copied(path)) usleep(10'000);
  }
}

}  // namespace cordon
