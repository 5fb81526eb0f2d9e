#include "os/watcher.hpp"

#include <array>
#include <map>
#include <mutex>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/macos/event_stream.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

// A tree has one FSEvents stream, whatever its size, and holds no descriptor. Any other directory is polled: drain()
// compares its change time. FSEvents says only that something has happened at a path, so the disk has to say what.

namespace cordon {
namespace {

constexpr size_t kMostPolled = 2000;
constexpr size_t kMostStreams = 32;
constexpr int kMostMarkers = 3;

}  // namespace

struct Watcher::State {
  struct Directory {
    ino_t inode = 0;
    int64_t changed_ns = 0;
  };
  using Directories = std::map<std::string, Directory>;

  Scope scope = Scope::Names;
  std::string markers;
  int64_t last_marker = 0;
  Pipe bell = make_pipe();
  std::mutex mutex;
  std::map<std::string, EventStream> streams;
  Directories streamed;
  Directories polled;

  void forget(const std::string& path) {
    for (Directories* known : {&streamed, &polled}) {
      known->erase(path);
      erase_below(*known, path);
    }
  }

  /// Only on the markers' volume does a marker say anything of the events before it.
  bool can_stream(const std::string& path, dev_t device, Extent extent) {
    if (markers.empty()) return false;
    try {
      if (streams.empty()) make_directories(markers);
      if (examine(markers).st_dev != device) return false;
      if (std::any_of(streams.begin(), streams.end(), [&](const auto& each) { return within(path, each.first); }))
        return true;
      return extent == Extent::Tree && streams.size() < kMostStreams &&
             streams.try_emplace(path, path, markers, bell.write.get()).second;
    } catch (const Error&) {
      return false;
    }
  }

  uint64_t event_count() const {
    uint64_t count = 0;
    for (const auto& [root, stream] : streams) count += stream.count();
    return count;
  }

  bool pass_marker() {
    // A stream remembers only the name that sorts last.
    const std::string marker = fmt::format("{}/{:016x}", markers, last_marker = std::max(last_marker + 1, now_ns()));
    mkdir(marker.c_str(), 0700);
    rmdir(marker.c_str());
    bool heard = true;
    for (auto& [root, stream] : streams) heard = stream.await_marker(marker) && heard;
    return heard;
  }

  void translate(const std::string& path, EventStream::Hints hints, Batch& batch) {
    // A directory may be moved into one that is new and not watched yet.
    if (!streamed.contains(parent_of(path)) && !(hints.brought && scope == Scope::Names)) return;
    const auto add = [&](Change change) {
      batch.events.push_back({parent_of(path), name_of(path), change, false, !hints.named && !hints.written});
    };
    if (!hints.named) return add(Change::Modified);
    const struct stat now = examine(path);
    const auto known = streamed.find(path);
    if (now.st_mode == 0 || (known != streamed.end() && known->second.inode != now.st_ino)) add(Change::Left);
    // Even if it is back under the same name, it was out of sight in between and has to be read again.
    forget(path);
    if (now.st_mode == 0) return;
    add(Change::Arrived);
    batch.events.back().made_in_place = !hints.brought || !S_ISDIR(now.st_mode);
    // After a rename from "a" to "A", both names still lead to the file.
    if (scope == Scope::Contents && spelling_on_disk(path) != path) batch.overflowed = true;
  }

  void poll(Batch& batch) {
    Strings gone;
    for (auto& [path, directory] : polled) {
      struct stat now {};
      if (lstat(path.c_str(), &now) != 0 || now.st_ino != directory.inode) {
        gone.push_back(path);
        batch.events.push_back({parent_of(path), "", Change::Modified});
      } else if (std::exchange(directory.changed_ns, change_time_ns(now)) == change_time_ns(now)) {
        continue;
      }
      batch.events.push_back({path, "", Change::Modified});
    }
    for (const auto& path : gone) forget(path);
  }
};

bool Watcher::lags() { return true; }

const char* Watcher::cause_of_no_room() { return "FSEvents serves only the volume that has Cordon's state"; }

Watcher::Watcher(Scope scope, const std::string& markers) : state_(std::make_unique<State>()) {
  state_->scope = scope;
  state_->markers = markers.empty() ? "" : spelling_on_disk(resolve(markers).path);
  set_nonblocking(state_->bell.read.get());
  set_nonblocking(state_->bell.write.get());
}

Watcher::~Watcher() = default;

int Watcher::fd() const { return state_->bell.read.get(); }

Watcher::Added Watcher::add(int directory, const std::string& path, Extent extent) {
  const std::lock_guard lock(state_->mutex);
  struct stat info {};
  if (fstat(directory, &info) != 0) return Added::NoRoom;
  const bool streams = state_->can_stream(path, info.st_dev, extent);
  State::Directories& known = streams ? state_->streamed : state_->polled;
  if (const auto found = known.find(path); found != known.end()) {
    if (found->second.inode == info.st_ino) return Added::Known;
    state_->forget(path);
  }
  if (!streams && (state_->scope == Scope::Contents || known.size() == kMostPolled)) return Added::NoRoom;
  state_->polled.erase(path);
  known[path] = {info.st_ino, change_time_ns(info)};
  return Added::New;
}

void Watcher::clear() {
  const std::lock_guard lock(state_->mutex);
  state_->streams.clear();
  state_->streamed.clear();
  state_->polled.clear();
}

// Under load an event can come after a later one, so markers follow each other until one comes alone.
void Watcher::catch_up() {
  const std::lock_guard lock(state_->mutex);
  for (int round = 0; round < kMostMarkers && !state_->streams.empty(); ++round) {
    const uint64_t before = state_->event_count();
    if (!state_->pass_marker() || state_->event_count() == before) return;
  }
}

Watcher::Batch Watcher::drain() {
  const std::lock_guard lock(state_->mutex);
  std::array<char, 256> rung;
  while (read(fd(), rung.data(), rung.size()) > 0) continue;
  Batch batch;
  for (auto& [root, stream] : state_->streams) {
    const EventStream::News news = stream.take();
    batch.overflowed = batch.overflowed || news.lost;
    // Parents come first, and an arrival stands for all that is below it.
    for (const auto& [path, hints] : news.paths) state_->translate(path, hints, batch);
  }
  state_->poll(batch);
  return batch;
}

}  // namespace cordon
