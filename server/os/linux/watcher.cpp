#include "os/watcher.hpp"

#include <fmt/format.h>
#include <sys/inotify.h>

#include <array>

namespace cordon {
namespace {

// A job that changes files without pause must not keep drain() from returning.
constexpr size_t kMaxBatch = 100'000;

Watcher::Change change_of(uint32_t mask) {
  if ((mask & (IN_CREATE | IN_MOVED_TO)) != 0) return Watcher::Change::Arrived;
  return (mask & (IN_DELETE | IN_MOVED_FROM)) != 0 ? Watcher::Change::Left : Watcher::Change::Modified;
}

}  // namespace

bool Watcher::sees_contents() { return true; }

Watcher::Watcher(Scope scope) : scope_(scope), queue_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

Watcher::Added Watcher::add(int directory, const std::string& path) {
  const int watch = inotify_add_watch(queue_.get(), fmt::format("/proc/self/fd/{}", directory).c_str(),
                                      IN_CREATE | IN_MOVE | IN_DELETE | IN_CLOSE_WRITE | IN_ONLYDIR |
                                          (scope_ == Scope::Contents ? IN_MODIFY | IN_ATTRIB | IN_EXCL_UNLINK : 0));
  if (watch < 0) return Added::NoRoom;
  return std::exchange(watches_[static_cast<uint64_t>(watch)].path, path) == path ? Added::Known : Added::New;
}

void Watcher::clear() {
  for (const auto& [watch, unused] : watches_) inotify_rm_watch(queue_.get(), static_cast<int>(watch));
  watches_.clear();
}

Watcher::Batch Watcher::drain() {
  Batch batch;
  alignas(inotify_event) std::array<char, 16384> buffer;
  ssize_t size = 0;
  while (batch.events.size() < kMaxBatch && (size = read(queue_.get(), buffer.data(), buffer.size())) > 0) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(at);
      at += sizeof *event + event->len;
      batch.overflowed |= (event->mask & IN_Q_OVERFLOW) != 0;
      const auto watch = watches_.find(static_cast<uint64_t>(event->wd));
      if (watch == watches_.end()) continue;
      if ((event->mask & IN_IGNORED) != 0) {
        watches_.erase(watch);
      } else if (event->len > 0) {
        batch.events.push_back({watch->second.path, event->name, change_of(event->mask)});
      }
    }
  }
  batch.overflowed |= batch.events.size() >= kMaxBatch;
  return batch;
}

}  // namespace cordon
