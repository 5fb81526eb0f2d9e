#include "workspace/undo/pack_copier.hpp"

#include <thread>

#include "os/error.hpp"
#include "os/process.hpp"

namespace cordon {

void PackCopier::add(std::vector<DueCopy> copies) {
  const std::lock_guard lock(queue_->mutex);
  const bool was_idle = queue_->due.empty();
  std::move(copies.begin(), copies.end(), std::back_inserter(queue_->due));
  if (!was_idle || copies.empty()) return;
  std::thread([queue = queue_] {
    for (std::unique_lock held(queue->mutex); !queue->due.empty(); queue->changed.notify_all()) {
      const DueCopy& copy = queue->due.front();
      held.unlock();
      try {
        copy.make();
      } catch (const Error& error) {
        // The link stays, and a later session tries again. A pack without one is found missing when the store heals.
        complain(error.what());
      }
      held.lock();
      queue->due.pop_front();
    }
  }).detach();
}

bool PackCopier::is_copying(Those those) const {
  const std::lock_guard lock(queue_->mutex);
  return std::any_of(queue_->due.begin(), queue_->due.end(),
                     [&](const DueCopy& copy) { return those == Those::All || !copy.is_linked; });
}

void PackCopier::await(ino_t inode) const {
  const auto is_it = [&](const DueCopy& copy) { return copy.inode == inode; };
  std::unique_lock lock(queue_->mutex);
  queue_->changed.wait(lock, [&] { return std::none_of(queue_->due.begin(), queue_->due.end(), is_it); });
}

}  // namespace cordon
