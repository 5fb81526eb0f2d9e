#include "listener/linux/writes.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "git/names.hpp"
#include "listener/carry_out.hpp"
#include "listener/linux/touching.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

using By = WriteResult::By;

constexpr size_t kMostReported = 50;

bool takes_writes(const PlaceWalk& at) {
  return at.walk().view() != View::Hidden && at.walk().view() != View::ReadOnly;
}

bool is_read_only(const Fd& file) {
  struct statvfs info {};
  return fstatvfs(file.get(), &info) == 0 && (info.f_flag & ST_RDONLY) != 0;
}

bool is_mounted_read_only(const Spot& spot) {
  if (!spot.mount_root) return is_read_only(spot.directory);
  return is_read_only(Fd(openat(spot.directory.get(), spot.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)));
}

uint64_t mount_of(const Fd& file) {
  struct statx info {};
  return statx(file.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &info) == 0 ? info.stx_mnt_id : 0;
}

/// Empty if something else has taken its name.
Fd open_null_device(const Spot& spot, int flags) {
  Fd file(openat(spot.directory.get(), spot.name.c_str(), (flags & O_ACCMODE) | O_NOFOLLOW | O_CLOEXEC));
  struct stat info {};
  if (!file || fstat(file.get(), &info) != 0 || !S_ISCHR(info.st_mode) || info.st_rdev != makedev(1, 3)) return {};
  return file;
}

mode_t type_made(const LocatedWrite& write) {
  if (write.source.mode != 0) return write.source.mode & S_IFMT;
  if (write.call.kind == WriteKind::MakeDirectory) return S_IFDIR;
  if (write.call.kind == WriteKind::Symlink) return S_IFLNK;
  return write.call.kind == WriteKind::MakeNode && S_ISFIFO(write.call.mode) ? S_IFIFO : S_IFREG;
}

FileType type_after(const LocatedWrite& write) {
  return type_of_mode(write.source.mode == 0 && write.target.mode != 0 ? write.target.mode : type_made(write));
}

/// The paths that a new name makes the agent's, if they are guarded now or may turn out to be.
Strings paths_made(const Policy& policy, const LocatedWrite& write, const Walk& file) {
  const Strings names = components(policy.key(file.path()));
  const bool is_plain =
      write.call.kind == WriteKind::Open || write.call.kind == WriteKind::MakeDirectory || S_ISREG(write.source.mode);
  Strings paths;
  if (!is_plain || file.guard() != nullptr || file.mark() != nullptr ||
      std::any_of(names.begin(), names.end(), is_git_control_name))
    paths.push_back(file.path());
  // With these, a directory becomes a repository, and files that were there already begin to count.
  if (write.target.mode == 0 && is_one_of(names.back(), {"HEAD", "head", "objects", "commondir"})) {
    for (const char* name : {"config", "config.worktree", "hooks", "commondir"})
      paths.push_back(join_path(parent_of(file.path()), name));
  }
  return paths;
}

}  // namespace

WriteResult Writes::doubt() {
  listening_.ledger->doubt(caller_.thread());
  return {};
}

/// A creation that fails would be a doubt, so the listener itself gives the answers that are certain.
WriteResult Writes::fail_with(int error) { return narrowed_ ? doubt() : WriteResult{By::Supervisor, error}; }

void Writes::announce(const LocatedWrite& write, const std::string& typed) {
  if (!write.target.directory || (write.call.kind == WriteKind::Rename && !write.source.directory))
    return report_unlocated(listening_, caller_, write, typed);
  for (const Spot* spot : {&write.source, &write.target}) {
    if (!spot->directory || write.call.kind == WriteKind::Enter) continue;
    // The supervisor carries harmless changes of git's protected files over to the real ones.
    const View view = standing_of(*spot, type_after(write)).file.walk().view();
    if (view == View::Writable || (view == View::ReadOnly && is_in_git(spot->path)))
      report_touch(listening_, caller_, write, *spot);
  }
}

WriteResult Writes::decide(LocatedWrite write) {
  WriteCall& call = write.call;
  const Spot& target = write.target;
  if (!target.directory || (call.kind == WriteKind::Rename && !write.source.directory)) {
    if (!call.creates()) return {};
    if (target.is_root) return fail_with(EEXIST);
    return target.no_directory || write.source.no_directory ? fail_with(ENOENT) : doubt();
  }
  call.path = target.path;
  if (call.kind != WriteKind::Symlink) call.source = write.source.directory ? write.source.path : "";

  const pid_t thread = caller_.thread().id;
  const bool writes_index = call.kind == WriteKind::Rename && is_git_index(call.path);
  // git changes to the top of the work tree, and names its files from there.
  const bool by_git = write.directory == AT_FDCWD && !target.start.empty() && within(call.path, target.start) &&
                      call.kind != WriteKind::Enter && !is_in_git(call.path) && caller_.is_git();
  if ((by_git || writes_index) && git_.is_stopped(thread)) return {By::Nobody, EROFS};
  if (writes_index) git_.complete(thread);
  auto step = by_git ? GitRuns::step_for(call, target) : std::nullopt;
  WriteResult result = dispatch(write, by_git);
  if (step && result.error == 0 && !git_.is_stopped(thread)) git_.add(caller_, std::move(*step));
  return result;
}

WriteResult Writes::dispatch(LocatedWrite& write, bool by_git) {
  const WriteCall& call = write.call;
  const Spot& target = write.target;
  const FileType type = type_after(write);
  const Standing standing = standing_of(target, type);
  // flock(1) opens its file like this.
  if (call.kind == WriteKind::Open && target.mode != 0 && !write.must_be_new && !call.opens_to_write())
    return let_go_on(write, standing);
  bool for_supervisor = is_for_supervisor(target, standing, call);
  if (call.kind == WriteKind::Rename) {
    const Standing old = standing_of(write.source, type);
    if (is_for_supervisor(write.source, old, call)) {
      for_supervisor = true;
    } else if (write.source.mode == 0) {
      return fail_with(ENOENT);
    } else if (is_refused(write.source, old, call)) {
      return refuse(write, write.source, by_git, doubt());
    } else if (by_git && type == FileType::Directory && old.file.walk().view() == View::Layered &&
               exists(call.source)) {
      listening_.report({call.source, call.kind, true,
                         "a layer cannot rename a directory of the real project. Use `mv`, and then `git add -A`"});
    }
  }
  if (for_supervisor) {
    WriteResult result = ask_supervisor(write);
    const bool of_source = call.kind == WriteKind::Rename && takes_writes(standing.file);
    if (result.by == By::Nobody) return refuse(write, of_source ? write.source : target, by_git, std::move(result));
    if (result.by == By::Supervisor) return result;
  }
  if (call.kind == WriteKind::Enter || (target.mode == 0 && !call.creates())) return {};
  if (target.mode != 0 && write.must_be_new) return fail_with(EEXIST);
  if (!is_refused(target, standing, call)) return call.creates() ? let_go_on(write, standing) : WriteResult{};
  if (!call.creates()) return refuse(write, target, by_git, {});
  const bool certain = listening_.can.mounts_files && (target.mode == 0 || call.kind == WriteKind::Open);
  return refuse(write, target, by_git, certain ? WriteResult{By::Nobody, EROFS} : doubt());
}

Writes::Standing Writes::standing_of(const Spot& spot, FileType type) {
  const std::string directory = parent_of(spot.path);
  if (!last_directory_ || last_directory_->walk().path() != directory)
    last_directory_ = PlaceWalk::to(*listening_.policy, directory, FileType::Directory);
  return {*last_directory_, last_directory_->into(spot.name, type)};
}

bool Writes::is_pinned(const std::string& path) const {
  const auto own = listening_.own.get();
  const auto below = own->lower_bound(path + "/");
  return listening_.pins->contains(path) || (below != own->end() && within(below->first, path));
}

bool Writes::is_for_supervisor(const Spot& spot, const Standing& standing, const WriteCall& call) const {
  if (narrowed_ || !listening_.can.has_own_versions() || !listening_.policy->needs_guards.empty()) return false;
  if (!standing.file.place().empty() || standing.file.holds_places()) return true;
  const bool moves =
      call.kind == WriteKind::RemoveDirectory || (call.kind == WriteKind::Rename && spot.path == call.source);
  return moves && S_ISDIR(spot.mode) && is_pinned(spot.path);
}

/// It goes by the mounts where there are any, because git's new files and new hidden names have none yet.
bool Writes::is_refused(const Spot& spot, const Standing& standing, const WriteCall& call) const {
  const bool of_directory = call.changes_directory(spot.mode != 0);
  if (of_directory && listening_.pins->contains(spot.path)) return spot.mode != 0;
  const PlaceWalk& file = standing.file;
  const bool open = takes_writes(file) && (!of_directory || takes_writes(standing.directory));
  if (open) return false;
  if (!listening_.can.mounts_files) return !file.below_writable() && (of_directory || !takes_writes(file));
  if (!of_directory) return is_mounted_read_only(spot) && (S_ISREG(spot.mode) || call.kind != WriteKind::Open);
  // A name that does not exist has no mount. If it is made all the same, the monitor takes it away.
  const bool forbidden = spot.mode == 0 && file.walk().forbids_creation() && !file.walk().rights().write->vetted;
  return forbidden || spot.mount_root || is_read_only(spot.directory);
}

WriteResult Writes::ask_supervisor(LocatedWrite& write) {
  WriteCall call = write.call;
  if (call.creates()) call.mode &= ~caller_.umask();
  call.from_git = caller_.is_git();
  if (write.must_be_new) call.flags |= O_EXCL;
  if (!caller_.still_waits()) return {By::Supervisor, ESRCH};
  const bool movable = call.kind == WriteKind::Rename && !write.source.mount_root;
  WriteResult result =
      listening_.serve(call, movable ? share(Fd(fcntl(write.source.directory.get(), F_DUPFD_CLOEXEC, 0))) : nullptr);
  // A directory that was opened before the first write still shows the real files.
  if (result.by == By::Supervisor && write.directory >= 0 && is_read_only(write.target.directory))
    caller_.reopen_directory(write.directory, write.target.start);
  return result;
}

WriteResult Writes::let_go_on(LocatedWrite& write, const Standing& standing) {
  Spot& target = write.target;
  const WriteCall& call = write.call;
  if (call.kind == WriteKind::Open && target.mode != 0) {
    // The kernel would leave no trace of which file it opened, so the listener opens it, through the caller's mounts.
    if (narrowed_ || !caller_.still_waits()) return doubt();
    if (call.path == "/dev/null" && S_ISCHR(target.mode)) {
      if (Fd null = open_null_device(target, call.flags)) return {By::Supervisor, 0, share(std::move(null))};
    }
    // Landlock binds the caller alone, so without mounts nothing would judge what the listener opens.
    if (!listening_.can.mounts_files) return doubt();
    const View view = standing.file.walk().view();
    if (!S_ISREG(target.mode) || view == View::Hidden || (view == View::ReadOnly && call.opens_to_write()))
      return doubt();
    WriteResult opened =
        carry_out({.path = call.path, .flags = call.flags & ~O_CREAT}, {target.directory.get(), target.name});
    return opened.error == ENOENT || opened.error == EWOULDBLOCK ? doubt() : opened;
  }
  if (write.source.directory && mount_of(write.source.directory) != mount_of(target.directory)) return fail_with(EXDEV);
  Strings paths = paths_made(*listening_.policy, write, standing.file.walk());
  Ledger::Claim claim{std::move(target.directory), target.name, type_made(write), write.source.inode};
  if (listening_.ledger->claim(caller_.thread(), std::move(claim), std::move(paths))) return {};
  return write.must_be_new ? fail_with(EEXIST) : doubt();
}

WriteResult Writes::refuse(const LocatedWrite& write, const Spot& spot, bool by_git, WriteResult result) {
  RefusedWrite refused{spot.path, write.call.kind, write.call.changes_directory(spot.mode != 0), result.why};
  refused.temporary = write.must_be_new && (write.call.flags & O_ACCMODE) == O_RDWR;
  // git tries to remove every directory that may have become empty, and does not mind if it cannot.
  const bool stops_git = by_git && write.call.kind != WriteKind::RemoveDirectory;
  if (by_git && !stops_git) return result;
  if (stops_git) {
    const bool whole = git_.put_back(caller_, [this](const WriteCall& undo) { return take_back(undo); });
    refused.git = whole ? RefusedWrite::Git::PutBack : RefusedWrite::Git::PartlyPutBack;
    refused.checkout = write.target.start;
  }
  if (reported_.size() < kMostReported && reported_.insert(spot.path + (stops_git ? "/" : "")).second)
    listening_.report(refused);
  return result;
}

WriteResult Writes::take_back(const WriteCall& undo) {
  const Spot spot = caller_.locate(AT_FDCWD, undo.path, LastLink::Kept);
  if (narrowed_ || !spot.directory || spot.path != undo.path) return {};
  const bool directory = undo.kind == WriteKind::MakeDirectory || undo.kind == WriteKind::RemoveDirectory;
  const Standing standing = standing_of(spot, directory ? FileType::Directory : FileType::File);
  if (is_for_supervisor(spot, standing, undo)) {
    if (WriteResult result = listening_.serve(undo, nullptr); result.by != By::Kernel) return result;
  }
  if (spot.mount_root || !takes_writes(standing.file) || !takes_writes(standing.directory)) return {};
  // Another thread could move the directory meanwhile, and so choose where the name ends up.
  doubt();
  return carry_out(undo, {spot.directory.get(), spot.name});
}

}  // namespace cordon
