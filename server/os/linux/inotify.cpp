#include "os/linux/inotify.hpp"

#include <algorithm>
#include <array>

namespace cordon {

std::shared_ptr<Inotify> Inotify::shared() {
  static std::mutex making;
  static std::weak_ptr<Inotify> only;
  const std::lock_guard lock(making);
  auto instance = only.lock();
  if (!instance) only = instance = std::make_shared<Inotify>();
  return instance;
}

bool Inotify::read_events() const {
  // A job that changes files without pause must not keep this from returning.
  constexpr size_t kMostAtOnce = 100'000;
  alignas(inotify_event) std::array<char, 16384> buffer;
  for (size_t count = 0; count < kMostAtOnce;) {
    const ssize_t size = read(queue.get(), buffer.data(), buffer.size());
    if (size <= 0) return true;
    for (const char* at = buffer.data(); at < buffer.data() + size; ++count) {
      const auto* event = reinterpret_cast<const inotify_event*>(at);
      at += sizeof *event + event->len;
      for (Reader* reader : readers) reader->deliver(*event);
    }
  }
  return false;
}

void Inotify::release(int watch) const {
  if (std::none_of(readers.begin(), readers.end(), [&](const Reader* reader) { return reader->needs(watch); }))
    inotify_rm_watch(queue.get(), watch);
}

}  // namespace cordon
