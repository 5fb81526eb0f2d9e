#include "listener/linux/touching.hpp"

#include <fcntl.h>

#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

bool changes_nothing(const LocatedWrite& write) {
  const WriteCall& call = write.call;
  if (call.kind == WriteKind::Enter || call.kind == WriteKind::SetTimes) return true;
  if (!write.target.directory) return false;
  if (write.target.mode == 0) return !call.creates() || (call.kind == WriteKind::Rename && write.source.mode == 0);
  return write.must_be_new || (call.kind == WriteKind::Open && !call.opens_to_write());
}

/// A file that is renamed while it is open is saved a second time when it is closed.
int saves_of(const LocatedWrite& write) {
  if (write.call.kind != WriteKind::Rename) return static_cast<int>(write.call.kind == WriteKind::Open);
  return has_a_writer(write.source.directory.get(), write.source.name) ? 2 : 1;
}

/// The caller's descriptor that a path such as /dev/stdout stands for.
std::optional<int64_t> descriptor_named(const std::string& typed) {
  if (typed == "/dev/stdout" || typed == "/dev/stderr") return typed == "/dev/stdout" ? 1 : 2;
  const bool is_own = is_one_of(parent_of(typed), {"/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"});
  return is_own ? parse_number(name_of(typed)) : std::nullopt;
}

}  // namespace

void report_touch(const Listening& listening, const Caller& caller, const LocatedWrite& write, const Spot& spot) {
  if (!spot.directory || changes_nothing(write) || S_ISCHR(spot.mode)) return;
  const WriteKind kind = write.call.kind;
  const WritingThread thread = caller.thread();
  listening.touch({.path = spot.path,
                   .deep = kind == WriteKind::Rename && (S_ISDIR(write.source.mode) || S_ISDIR(write.target.mode)),
                   .saves = &spot == &write.target || write.exchanges ? saves_of(write) : 0,
                   .changed_ns = spot.changed_ns,
                   .rewritten = kind == WriteKind::Open || kind == WriteKind::Truncate ? spot.inode : 0,
                   .has_other_names = spot.links > 1,
                   .thread = thread.id,
                   .is_over = [thread] { return has_left_system_call(thread); }});
}

void report_unlocated(const Listening& listening, Caller& caller, const LocatedWrite& write, const std::string& typed) {
  const Spot& spot = write.target.directory ? write.source : write.target;
  if (changes_nothing(write) || spot.no_directory || spot.is_root) return;
  if (const auto descriptor = typed.starts_with('/') ? descriptor_named(typed) : std::nullopt) {
    const std::string path = caller.path_of(static_cast<int>(*descriptor));
    if (!path.starts_with('/')) return;
    const LocatedWrite reopened{.call = write.call, .target = caller.locate(AT_FDCWD, path, LastLink::Kept)};
    return report_touch(listening, caller, reopened, reopened.target);
  }
  const bool is_setting =
      within(typed, "/proc") && !contains(typed, "/cwd/") && !contains(typed, "/root/") && !contains(typed, "/fd/");
  if (!is_setting) listening.touch({});
}

}  // namespace cordon
