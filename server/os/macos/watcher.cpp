#include "os/watcher.hpp"

#include <fcntl.h>
#include <sys/event.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <mutex>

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

struct Watcher::State {
  struct Watch {
    std::string path;
    Fd held;  ///< A kqueue watch lasts as long as this descriptor.
  };
  Scope scope = Scope::Names;
  Fd queue{kqueue()};
  std::mutex mutex;
  std::map<uint64_t, Watch> watches;
};

bool Watcher::sees_contents() { return false; }

Watcher::Watcher(Scope scope) : state_(std::make_unique<State>()) { state_->scope = scope; }

Watcher::~Watcher() = default;

int Watcher::fd() const { return state_->queue.get(); }

Watcher::Added Watcher::add(int directory, const std::string& path) {
  const std::lock_guard lock(state_->mutex);
  struct stat info {};
  if (state_->scope == Scope::Contents || fstat(directory, &info) != 0) return Added::NoRoom;
  const uint64_t key = info.st_ino ^ (static_cast<uint64_t>(info.st_dev) << 40);
  if (const auto known = state_->watches.find(key); known != state_->watches.end()) {
    return std::exchange(known->second.path, path) == path ? Added::Known : Added::New;
  }
  if (!has_room(state_->watches.size())) return Added::NoRoom;
  Fd held(openat(directory, ".", O_EVTONLY | O_CLOEXEC));
  kevent64_s change{};
  EV_SET64(&change, static_cast<uint64_t>(held.get()), EVFILT_VNODE, EV_ADD | EV_CLEAR,
           NOTE_WRITE | NOTE_DELETE | NOTE_RENAME, 0, key, 0, 0);
  if (!held || kevent64(state_->queue.get(), &change, 1, nullptr, 0, 0, nullptr) != 0) return Added::NoRoom;
  state_->watches[key] = {path, std::move(held)};
  return Added::New;
}

void Watcher::clear() {
  const std::lock_guard lock(state_->mutex);
  state_->watches.clear();
}

Watcher::Batch Watcher::drain() {
  const std::lock_guard lock(state_->mutex);
  Batch batch;
  std::array<kevent64_s, 256> events{};
  const timespec at_once{};
  int count = 0;
  while (batch.events.size() < kMaxBatch &&
         (count = kevent64(state_->queue.get(), nullptr, 0, events.data(), events.size(), 0, &at_once)) > 0) {
    for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
      const auto watch = state_->watches.find(events[i].udata);
      if (watch == state_->watches.end()) continue;
      batch.events.push_back({watch->second.path, "", Change::Modified});
      if ((events[i].fflags & (NOTE_DELETE | NOTE_RENAME)) == 0) continue;
      // Even if it comes back under the same name, it was out of sight in between and has to be read again.
      const std::string gone = watch->second.path;
      batch.events.push_back({parent_of(gone), "", Change::Modified});
      std::erase_if(state_->watches, [&](const auto& each) { return within(each.second.path, gone); });
    }
  }
  batch.overflowed = batch.events.size() >= kMaxBatch;
  return batch;
}

}  // namespace cordon
