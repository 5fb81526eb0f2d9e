#include "os/watcher.hpp"

#include <fcntl.h>
#include <sys/event.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>

#include "os/path.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxBatch = 100'000;

// Each watch costs a descriptor. Half of them stay free for calls and connections.
bool has_room(size_t watches) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && watches < limit.rlim_cur / 2;
}

}  // namespace

bool Watcher::sees_contents() { return false; }

Watcher::Watcher(Scope scope) : scope_(scope), queue_(kqueue()) {}

Watcher::Added Watcher::add(int directory, const std::string& path) {
  struct stat info {};
  if (scope_ == Scope::Contents || fstat(directory, &info) != 0) return Added::NoRoom;
  const uint64_t key = info.st_ino ^ (static_cast<uint64_t>(info.st_dev) << 40);
  if (const auto known = watches_.find(key); known != watches_.end()) {
    return std::exchange(known->second.path, path) == path ? Added::Known : Added::New;
  }
  if (!has_room(watches_.size())) return Added::NoRoom;
  Fd held(openat(directory, ".", O_EVTONLY | O_CLOEXEC));
  kevent64_s change{};
  EV_SET64(&change, static_cast<uint64_t>(held.get()), EVFILT_VNODE, EV_ADD | EV_CLEAR,
           NOTE_WRITE | NOTE_DELETE | NOTE_RENAME, 0, key, 0, 0);
  if (!held || kevent64(queue_.get(), &change, 1, nullptr, 0, 0, nullptr) != 0) return Added::NoRoom;
  watches_[key] = {path, std::move(held)};
  return Added::New;
}

void Watcher::clear() { watches_.clear(); }

Watcher::Batch Watcher::drain() {
  Batch batch;
  std::array<kevent64_s, 256> events{};
  const timespec at_once{};
  int count = 0;
  while (batch.events.size() < kMaxBatch &&
         (count = kevent64(queue_.get(), nullptr, 0, events.data(), events.size(), 0, &at_once)) > 0) {
    for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
      const auto watch = watches_.find(events[i].udata);
      if (watch == watches_.end()) continue;
      batch.events.push_back({watch->second.path, "", Change::Modified});
      if ((events[i].fflags & (NOTE_DELETE | NOTE_RENAME)) == 0) continue;
      // Even if it comes back under the same name, it was out of sight in between and has to be read again.
      const std::string gone = watch->second.path;
      batch.events.push_back({parent_of(gone), "", Change::Modified});
      std::erase_if(watches_, [&](const auto& each) { return within(each.second.path, gone); });
    }
  }
  batch.overflowed = batch.events.size() >= kMaxBatch;
  return batch;
}

}  // namespace cordon
