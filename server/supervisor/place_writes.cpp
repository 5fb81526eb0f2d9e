#include "supervisor/place_writes.hpp"

#include <fcntl.h>

#include "git/checkout.hpp"
#include "git/vetting.hpp"
#include "guard/discarded.hpp"
#include "listener/carry_out.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"
#include "policy/judge.hpp"

namespace cordon {
namespace {

WriteResult ends_with_error(int error) { return {WriteResult::By::Supervisor, error}; }
WriteResult refused_write(int error, std::string why = "") {
  return {WriteResult::By::Nobody, error, {}, std::move(why)};
}

/// The error that a write gets from what is there alone, or 0.
int plain_error(const WriteCall& call, mode_t there) {
  if (there == 0) return call.creates() ? 0 : ENOENT;
  if (call.creates() && (call.flags & O_EXCL) != 0) return EEXIST;
  if (call.kind == WriteKind::Remove && S_ISDIR(there)) return EISDIR;
  const bool needs_directory = call.kind == WriteKind::RemoveDirectory || call.kind == WriteKind::Enter;
  return needs_directory && !S_ISDIR(there) ? ENOTDIR : 0;
}

}  // namespace

WriteResult PlaceWrites::serve(CallId id, const WriteCall& call, const SharedFd& source_directory) {
  WriteResult result;
  try {
    result = serve_or_throw(id, call, source_directory);
  } catch (const Error& error) {
    result =
        refused_write(error.code == ENOSPC || error.code == EDQUOT ? error.code : EROFS,
                      fmt::format("it is protected, and the session cannot have its own version: {}", error.what()));
  }
  return call.kind == WriteKind::Enter ? WriteResult{} : result;
}

std::string PlaceWrites::place_of(const std::string& path) const {
  const Policy& policy = *cache_.loaded().policy;
  const FileType type = file_type(path) == FileType::Directory ? FileType::Directory : FileType::File;
  return policy.needs_guards.empty() ? PlaceWalk::to(policy, path, type).place() : "";
}

WriteResult PlaceWrites::serve_or_throw(CallId id, const WriteCall& call, const SharedFd& source_directory) {
  if (!cache_.loaded().policy) fail("its policy cannot be loaded");
  // Only then is it known whose a new git file is.
  guard_.sweep(Thoroughness::EventsOnly);
  const Policy& policy = *cache_.loaded().policy;
  if (const std::string place = place_of(call.path); !place.empty())
    return serve_place(id, call, place, source_directory);
  if (PlaceWalk::to(policy, call.path, FileType::Directory).holds_places()) return serve_holder(call);
  const auto is_writable = [&](const std::string& path) {
    return Walk::to(policy, path).view() == View::Writable &&
           Walk::to(policy, parent_of(path)).view() == View::Writable;
  };
  if (call.kind == WriteKind::RemoveDirectory && is_writable(call.path)) return remove_directory(id, call.path);
  if (call.kind != WriteKind::Rename) return refused_write(EROFS);
  const std::string old_place = place_of(call.source);
  if (old_place.empty()) return is_writable(call.source) ? move_directory(call.source) : refused_write(EBUSY);
  if (stays_real({WriteKind::Remove, call.source}, old_place, nullptr)) return {};
  // The session's version is on another mount, and programs know to copy then.
  return ends_with_error(mode_seen(old_place, call.source) == 0 ? ENOENT : EXDEV);
}

mode_t PlaceWrites::mode_seen(const std::string& place, const std::string& path) const {
  const OwnVersion* version = places_.find(place);
  const mode_t mode = examine(version == nullptr ? path : version->own_of(path)).st_mode;
  // It is another session's placeholder.
  return S_ISSOCK(mode) && path == place ? 0 : mode;
}

bool PlaceWrites::stays_real(const WriteCall& call, const std::string& place, const SharedFd& source_directory) const {
  const bool is_users = guard_.monitor().present().contains(place);
  if (is_users || places_.find(place) != nullptr || !is_vetted_place(*cache_.loaded().policy, place)) return false;
  if (!call.creates() || !guard_.monitor().vetted().contains(place) || is_git_reference(place)) return true;
  if (call.path != place) return call.path.ends_with(".sample");
  if (!source_directory || !takes_harmless_changes(*cache_.loaded().policy, place)) return true;
  const Fd next = open_regular(source_directory->get(), name_of(call.source));
  return !next || refused_git_settings(*cache_.loaded().policy, "", read_all(next.get(), kMaxDocument), place).empty();
}

WriteResult PlaceWrites::serve_place(CallId id, const WriteCall& call, const std::string& place,
                                     const SharedFd& source_directory) {
  if (stays_real(call, place, source_directory)) return {};
  if (const int error = plain_error(call, mode_seen(place, call.path))) return ends_with_error(error);
  if (file_type(place) == FileType::Symlink) return refused_write(EBUSY);
  const bool has_source = call.kind == WriteKind::Rename || call.kind == WriteKind::Link;
  const std::string old_place = has_source && !call.source.empty() ? place_of(call.source) : "";
  if (has_source && old_place.empty() && !source_directory) return ends_with_error(EXDEV);

  const OwnVersion& version = places_.open(place, id, call.from_git);
  if (call.kind == WriteKind::Enter) return {};
  const std::string source = old_place.empty() ? "" : places_.open(old_place, id, call.from_git).own_of(call.source);
  const mode_t real = version.examine_real(place).st_mode;
  const bool makes_directory =
      call.kind == WriteKind::MakeDirectory || (!source.empty() && S_ISDIR(examine(source).st_mode));
  if (call.path == place && call.creates() && real != 0 && S_ISDIR(real) != makes_directory)
    return refused_write(EROFS, "it is protected, and a file and a directory cannot swap places there");
  if (has_source && old_place.empty()) return move_in(call, version, *source_directory);

  if (!call.changes_directory(true)) places_.unshare(place, call.path);
  if (call.kind == WriteKind::Link) places_.unshare(old_place, call.source);
  const std::string own = version.own_of(call.path);
  const Fd directory = open_directory(parent_of(own));
  if (!directory) return ends_with_error(errno);
  const Fd old_directory = source.empty() ? Fd() : open_directory(parent_of(source));
  if (has_source && !old_directory) return ends_with_error(errno);
  WriteResult result =
      carry_out(call, {directory.get(), name_of(own)}, {old_directory.get(), has_source ? name_of(source) : ""});
  places_.wrote(place, ConfigLock::Free);
  if (!old_place.empty()) places_.wrote(old_place, ConfigLock::Free);
  return result;
}

/// This is how git and editors save a file: they write it beside the old one, and rename it.
WriteResult PlaceWrites::move_in(const WriteCall& call, const OwnVersion& version, const Fd& source_directory) {
  const std::string name = name_of(call.source);
  struct stat info = examine(source_directory.get(), name);
  const Fd file = open_regular(source_directory.get(), name);
  if (file) fstat(file.get(), &info);
  const std::string bytes = file ? read_all(file.get(), kMaxMoved) : link_target(source_directory.get(), name);
  // root's supervisor could read and remove what a command cannot.
  const bool is_own = info.st_uid == geteuid() && examine(source_directory.get(), ".").st_uid == geteuid();
  if (!is_own || (!file && bytes.empty()) || bytes.size() > kMaxMoved) return ends_with_error(EXDEV);
  const std::string own = version.own_of(call.path);
  if (S_ISDIR(examine(own).st_mode)) return ends_with_error(EISDIR);
  put_file(own, (file ? S_IFREG : S_IFLNK) | (info.st_mode & 0777), bytes);
  carry_out({.kind = WriteKind::SetTimes, .path = own, .times = times_of(info)},
            {open_directory(parent_of(own)).get(), name_of(own)});
  places_.wrote(version.place(), call.source == call.path + ".lock" ? ConfigLock::Held : ConfigLock::Free);
  return ends_with_error(unlinkat(source_directory.get(), name.c_str(), 0) == 0 ? 0 : errno);
}

/// Such a directory stays as it is, since it does nothing by itself.
WriteResult PlaceWrites::serve_holder(const WriteCall& call) {
  if (const int error = plain_error(call, examine(call.path).st_mode)) return ends_with_error(error);
  if (call.kind == WriteKind::MakeDirectory) {
    put_directory(call.path, 0755);
    guard_.note_placeholder(call.path);
    return ends_with_error(0);
  }
  if (exists(call.path) && (call.kind == WriteKind::Open || call.kind == WriteKind::Truncate))
    return ends_with_error(EISDIR);
  if (call.kind != WriteKind::RemoveDirectory) return call.creates() ? refused_write(EROFS) : ends_with_error(0);
  const auto entries = list_directory(open_directory(call.path).get());
  const bool looks_empty = std::all_of(entries.begin(), entries.end(), [&](const DirectoryEntry& entry) {
    const std::string path = join_path(call.path, entry.name);
    return mode_seen(path, path) == 0;
  });
  return ends_with_error(looks_empty ? 0 : ENOTEMPTY);
}

/// What is protected wherever it lies goes with its directory, and so does all of a nested checkout. What the project's
/// own repository and tools rely on does not.
bool PlaceWrites::goes_with_its_directory(const std::string& place) const {
  const Policy& policy = *cache_.loaded().policy;
  const auto& present = guard_.monitor().present();
  if (!present.contains(place) || examine(place).st_mode == 0) return true;
  if (place_of(place) != place) return false;
  Strings own_repositories = cache_.record().git_directories;
  own_repositories.push_back(join_path(policy.project, ".git"));
  if (std::count(own_repositories.begin(), own_repositories.end(), parent_of(place)) > 0) return false;
  const FileRule& rule = *Walk::to(policy, place, Via::Command, FileType::File).rights().write;
  if (!rule.pattern.empty() || rule.vetted) return true;
  for (std::string at = parent_of(place); at != policy.project && within(at, policy.project); at = parent_of(at)) {
    if (former_checkouts_.contains(at) || present.contains(at + "/.git") || present.contains(at + "/.git/config"))
      return true;
  }
  return false;
}

WriteResult PlaceWrites::remove_directory(CallId id, const std::string& path) {
  Strings deleted;
  for (const auto& entry : list_directory(open_directory(path).get())) {
    const std::string place = join_path(path, entry.name);
    if (places_.find(place) == nullptr || exists(places_.open(place, id, false).own_of(place)))
      return ends_with_error(ENOTEMPTY);
    deleted.push_back(place);
  }
  if (!std::all_of(deleted.begin(), deleted.end(), [&](const auto& place) { return goes_with_its_directory(place); }))
    return refused_write(EBUSY, "it holds protected files, whose removal is held until the user applies it");

  const Policy& policy = *cache_.loaded().policy;
  std::vector<FileToKeep> users;
  for (const auto& place : deleted) {
    if (guard_.monitor().present().contains(place)) users.push_back({place, place});
  }
  if (!users.empty()) {
    DiscardStore(cache_.session().state(), policy.project).keep(users, "removed with " + display_path(policy, path));
    notifier_.tell_user(
        "a command removed a directory with protected files in it; /cordon:discard --list has copies of those");
    if (name_of(path) == ".git") former_checkouts_.insert(parent_of(path));
  }
  for (const auto& place : deleted) {
    guard_.release(place);
    remove_tree(place);
    places_.remove(place);
  }
  return carry_out({WriteKind::RemoveDirectory, path}, {open_directory(parent_of(path)).get(), name_of(path)});
}

/// A rename would carry protected files out from under their rules. After EXDEV, programs copy and remove instead.
WriteResult PlaceWrites::move_directory(const std::string& path) const {
  const auto& present = guard_.monitor().present();
  for (auto at = present.lower_bound(path + "/"); at != present.end() && within(*at, path); ++at) {
    // A repository would lose its hooks and settings on the way.
    if (is_vetted_place(*cache_.loaded().policy, *at) || !goes_with_its_directory(*at)) return refused_write(EBUSY);
  }
  return ends_with_error(EXDEV);
}

}  // namespace cordon
