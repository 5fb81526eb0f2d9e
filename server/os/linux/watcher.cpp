#include "os/watcher.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <map>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/linux/inotify.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxBatch = 100'000;
constexpr uint32_t kNameEvents = IN_CREATE | IN_MOVE | IN_DELETE | IN_CLOSE_WRITE;
constexpr uint32_t kContentEvents = kNameEvents | IN_MODIFY | IN_ATTRIB;

Watcher::Change change_of(uint32_t mask) {
  if ((mask & (IN_CREATE | IN_MOVED_TO)) != 0) return Watcher::Change::Arrived;
  return (mask & (IN_DELETE | IN_MOVED_FROM)) != 0 ? Watcher::Change::Left : Watcher::Change::Modified;
}

struct Inbox : Inotify::Reader {
  uint32_t wanted = 0;
  std::map<int, Strings> paths = {};  ///< A directory that is mounted twice has two.
  Watcher::Batch batch = {};
  Fd bell = {};  ///< It rings when another watcher has read this one's events from the kernel.

  bool needs(int watch) const override { return paths.contains(watch); }

  void deliver(const inotify_event& event) override {
    const auto watch = paths.find(event.wd);
    const bool was_quiet = batch.events.empty() && !batch.overflowed;
    if ((event.mask & IN_Q_OVERFLOW) != 0 ? paths.empty() : watch == paths.end()) return;
    if ((event.mask & IN_IGNORED) != 0) return void(paths.erase(watch));
    if ((event.mask & IN_Q_OVERFLOW) != 0 || batch.events.size() >= kMaxBatch) {
      batch.overflowed = true;
    } else if (event.len > 0 && (event.mask & wanted) != 0) {
      for (const auto& path : watch->second)
        batch.events.push_back({path, event.name, change_of(event.mask),
                                (event.mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) != 0, (event.mask & IN_ATTRIB) != 0,
                                false, (event.mask & IN_ISDIR) != 0});
    } else {
      return;
    }
    if (was_quiet && bell) eventfd_write(bell.get(), 1);
  }
};

}  // namespace

struct Watcher::State {
  std::shared_ptr<Inotify> inotify = Inotify::shared();
  Inbox inbox;
  Fd ready;
};

bool Watcher::lags() { return false; }

const char* Watcher::cause_of_no_room() {
  return "the system is out of file watches; raise fs.inotify.max_user_watches";
}

Watcher::Watcher(Scope scope, const std::string& /*markers*/) : state_(std::make_unique<State>()) {
  state_->inbox.wanted = scope == Scope::Contents ? kContentEvents : kNameEvents;
  const std::lock_guard lock(state_->inotify->mutex);
  state_->inotify->readers.insert(&state_->inbox);
}

Watcher::~Watcher() {
  clear();
  const std::lock_guard lock(state_->inotify->mutex);
  state_->inotify->readers.erase(&state_->inbox);
}

int Watcher::fd() const {
  auto& [inotify, inbox, ready] = *state_;
  const std::lock_guard lock(inotify->mutex);
  if (ready || !inotify->queue) return ready.get();
  inbox.bell = Fd(eventfd(1, EFD_NONBLOCK | EFD_CLOEXEC));
  ready = Fd(epoll_create1(EPOLL_CLOEXEC));
  for (const int source : {inotify->queue.get(), inbox.bell.get()}) {
    epoll_event readable{EPOLLIN, {}};
    check(epoll_ctl(ready.get(), EPOLL_CTL_ADD, source, &readable), "cannot watch files");
  }
  return ready.get();
}

Watcher::Added Watcher::add(int directory, const std::string& path, Extent /*extent*/) {
  auto& [inotify, inbox, ready] = *state_;
  const std::lock_guard lock(inotify->mutex);
  const int watch = inotify_add_watch(inotify->queue.get(), fmt::format("/proc/self/fd/{}", directory).c_str(),
                                      inbox.wanted | IN_ONLYDIR | IN_EXCL_UNLINK | IN_MASK_ADD);
  if (watch < 0) return Added::NoRoom;
  Strings& paths = inbox.paths[watch];
  if (paths == Strings{path}) return Added::Known;
  const bool known = std::count(paths.begin(), paths.end(), path) > 0;
  // The others are most often its names from before a rename.
  std::erase_if(paths, [&](const std::string& other) {
    const struct stat named = examine(other);
    const struct stat own = examine(directory, ".");
    return other == path || named.st_ino != own.st_ino || named.st_dev != own.st_dev;
  });
  paths.push_back(path);
  return known ? Added::Known : Added::New;
}

void Watcher::clear() {
  Inotify& inotify = *state_->inotify;
  const std::lock_guard lock(inotify.mutex);
  for (const auto& watch : std::exchange(state_->inbox.paths, {})) inotify.release(watch.first);
}

void Watcher::catch_up() {}

Watcher::Batch Watcher::drain() {
  auto& [inotify, inbox, ready] = *state_;
  const std::lock_guard lock(inotify->mutex);
  if (!inotify->read_events()) inbox.batch.overflowed = true;
  eventfd_t rung = 0;
  if (inbox.bell) eventfd_read(inbox.bell.get(), &rung);
  return std::exchange(inbox.batch, {});
}

}  // namespace cordon
